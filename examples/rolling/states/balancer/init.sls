haproxy:
  pkg.installed:
    - pkgs: [haproxy, socat]
  file.managed:
    - name: /etc/haproxy/haproxy.cfg
    - source: salt://balancer/haproxy.cfg.jinja
    - template: jinja
    - check_cmd: haproxy -c -f
  service.running:
    - enable: True
    - watch:
      - file: haproxy
