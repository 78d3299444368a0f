sudo:
  pkg.installed

operators:
  group.present

/etc/sudoers.d/operators:
  file.managed:
    - contents: '%operators ALL=(ALL) NOPASSWD: ALL'
    - mode: '0440'
    - check_cmd: /usr/sbin/visudo --check --file
    - require:
      - pkg: sudo

{% for name, person in pillar.people.items() %}
{{ name }}:
  user.present:
    - fullname: {{ person.fullname | json }}
    - shell: /bin/bash
    - groups: {{ ['operators'] if person.get('sudo') else [] }}
    - require:
      - group: operators

{% for key in person.get('keys', []) %}
{{ name }}-key-{{ loop.index }}:
  ssh_auth.present:
    - name: {{ key | json }}
    - user: {{ name }}
    - require:
      - user: {{ name }}
{% endfor %}
{% endfor %}
