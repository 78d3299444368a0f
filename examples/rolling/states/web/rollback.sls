include:
  - web

/srv/site/current:
  file.symlink:
    - target: {{ salt['file.readlink']('/srv/site/previous') }}
