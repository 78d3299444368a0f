# nginx serves what /srv/site/current leads to, and is restarted when that changes.

nginx:
  pkg.installed:
    - pkgs: [nginx, curl]
  file.managed:
    - name: /etc/nginx/sites-available/default
    - contents: |
        server {
            listen {{ pillar.servers[grains.id] }}:8080;
            root /srv/site/current;
        }
  service.running:
    - enable: True
    - order: last
    - watch:
      - file: nginx
      - file: /srv/site/current

healthy:
  cmd.run:
    - name: curl --fail --silent --show-error --noproxy '*' http://{{ pillar.servers[grains.id] }}:8080/health
    - retry: {attempts: 3, interval: 0.5}
    - order: last
    - require:
      - service: nginx
