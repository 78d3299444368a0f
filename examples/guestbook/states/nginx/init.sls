include:
  - app

nginx:
  pkg.installed: []
  service.running:
    - enable: True
    - reload: True
    - require:
      - service: guestbook
      - cmd: nginx-check
    - watch:
      - file: /etc/nginx/sites-*

/etc/nginx/sites-available/guestbook:
  file.managed:
    - source: salt://nginx/site.conf.jinja
    - template: jinja
    - require:
      - pkg: nginx

/etc/nginx/sites-enabled/guestbook:
  file.symlink:
    - target: ../sites-available/guestbook
    - require:
      - file: /etc/nginx/sites-available/guestbook

/etc/nginx/sites-enabled/default:
  file.absent:
    - require:
      - pkg: nginx

nginx-check:
  cmd.run:
    - name: nginx -t
    - onchanges:
      - file: /etc/nginx/sites-*
