include:
  - app.user

postgresql:
  pkg.installed: []
  service.running:
    - enable: True
    - require:
      - pkg: postgresql

# The role has no password: it logs in over the local socket, as the user of the same name.
guestbook-role:
  postgres_user.present:
    - name: guestbook
    - require:
      - service: postgresql

guestbook-database:
  postgres_database.present:
    - name: guestbook
    - owner: guestbook
    - require:
      - postgres_user: guestbook-role

guestbook-table:
  cmd.run:
    - name: psql --command 'CREATE TABLE entries (id serial PRIMARY KEY, message text NOT NULL)'
    - unless: psql --command 'SELECT FROM entries LIMIT 0'
    - runas: guestbook
    - require:
      - postgres_database: guestbook-database
      - user: guestbook-user
