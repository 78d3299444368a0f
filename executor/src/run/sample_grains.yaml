# What all samples share, and then one system after another.
- {kernel: Linux, kernelrelease: 6.1.0, cpuarch: x86_64, num_cpus: 2, mem_total: 4096, swap_total: 0, virtual: kvm,
   host: sample, nodename: sample, localhost: sample, domain: example.com, fqdn: sample.example.com,
   ipv4: [127.0.0.1, 192.0.2.1], ipv6: ['::1'], fqdn_ip4: [192.0.2.1], fqdn_ip6: [], ip4_gw: 192.0.2.254,
   ip_interfaces: {lo: [127.0.0.1, '::1'], eth0: [192.0.2.1]}, ip4_interfaces: {lo: [127.0.0.1], eth0: [192.0.2.1]},
   ip6_interfaces: {lo: ['::1'], eth0: []}, username: root, uid: 0, gid: 0, shell: /bin/sh,
   saltversion: '3008.4', saltversioninfo: [3008, 4]}
- {os: Debian, os_family: Debian, osfullname: Debian GNU/Linux, osfinger: Debian-12, oscodename: bookworm,
   osrelease: '12', osrelease_info: [12], osmajorrelease: 12, osarch: amd64, init: systemd}
- {os: Ubuntu, os_family: Debian, osfullname: Ubuntu, osfinger: Ubuntu-24.04, oscodename: noble,
   osrelease: '24.04', osrelease_info: [24, 4], osmajorrelease: 24, osarch: amd64, init: systemd}
- {os: Rocky, os_family: RedHat, osfullname: Rocky Linux, osfinger: Rocky Linux-9, oscodename: Blue Onyx,
   osrelease: '9.4', osrelease_info: [9, 4], osmajorrelease: 9, osarch: x86_64, init: systemd}
- {os: SUSE, os_family: Suse, osfullname: Leap, osfinger: Leap-15, oscodename: openSUSE Leap 15.6,
   osrelease: '15.6', osrelease_info: [15, 6], osmajorrelease: 15, osarch: x86_64, init: systemd}
- {os: Alpine, os_family: Alpine, osfullname: Alpine Linux, osfinger: Alpine Linux-3, oscodename: Alpine Linux v3.20,
   osrelease: 3.20.0, osrelease_info: [3, 20, 0], osmajorrelease: 3, osarch: x86_64, init: sysvinit}
