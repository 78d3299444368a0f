# Sets the site up, with release 1.

servers:
  salt.state:
    - tgt: {{ pillar.servers | list | json }}
    - sls: web.release
    - pillar: {release: '1'}

balancer:
  salt.state:
    - tgt: {{ pillar.balancer.host }}
    - sls: balancer
    - require:
      - salt: servers
