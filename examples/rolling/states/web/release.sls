{% set folder = '/srv/site/releases/' ~ pillar.release %}

include:
  - web

# Comes first, so that a rollback after any failure returns to what ran before.
remember:
  cmd.run:
    - name: ln -sfn "$(readlink /srv/site/current)" /srv/site/previous
    - onlyif: test -L /srv/site/current
    - order: first

{{ folder }}:
  file.recurse:
    - source: salt://releases/{{ pillar.release }}

/srv/site/current:
  file.symlink:
    - target: {{ folder }}
    - require:
      - cmd: remember
      - file: {{ folder }}
