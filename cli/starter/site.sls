# `push doc file.managed` describes a state and its arguments.
{% set folder = pillar.site.folder %}

folder:
  file.directory:
    - name: {{ folder }}

greeting:
  file.managed:
    - name: {{ folder }}/greeting.txt
    - source: salt://files/greeting.txt.jinja
    - template: jinja
    - require:
      - file: folder

# Runs only when the greeting has changed, as a restart would.
announce:
  cmd.run:
    - name: cat {{ folder }}/greeting.txt
    - onchanges:
      - file: greeting
