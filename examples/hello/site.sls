{% set folder = pillar.app.folder %}

folder:
  file.directory:
    - name: {{ folder }}
    - makedirs: True

config:
  file.managed:
    - name: {{ folder }}/app.conf
    - source: salt://files/app.conf.jinja
    - template: jinja
    - require:
      - file: folder

reload:
  cmd.run:
    - name: echo reloaded | tee -a app.log
    - cwd: {{ folder }}
    - onchanges:
      - file: config
