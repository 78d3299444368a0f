guestbook-user:
  user.present:
    - name: guestbook
    - system: True
    - home: /var/lib/guestbook
    - shell: /usr/sbin/nologin
