balancer:
  host: lb1
  address: 192.0.2.10
servers:
  web1: 192.0.2.11
  web2: 192.0.2.12
  web3: 192.0.2.13
wave_size: 2
