include:
  - database

python3:
  pkg.installed

/opt/guestbook/guestbook.py:
  file.managed:
    - source: salt://app/guestbook.py
    - makedirs: True

/etc/guestbook.json:
  file.serialize:
    - serializer: json
    - dataset_pillar: guestbook
    - group: guestbook
    - mode: '0640'
    - require:
      - user: guestbook-user

/etc/systemd/system/guestbook.service:
  file.managed:
    - source: salt://app/guestbook.service

guestbook:
  service.running:
    - enable: True
    - require:
      - pkg: python3
      - cmd: guestbook-table
    - watch:
      - file: /opt/guestbook/guestbook.py
      - file: /etc/guestbook.json
      - file: /etc/systemd/system/guestbook.service
