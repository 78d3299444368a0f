packages: [bash, coreutils, cron, git, gzip, sed, sudo, tar, unzip, zip]
people: [ops1, ops2, ops3, ops4, ops5, ops6, ops7, ops8]
apps:
{%- for name in ['shop', 'search', 'billing', 'mail', 'images', 'reports'] %}
  {{ name }}:
    port: {{ 8000 + loop.index }}
    workers: {{ loop.index }}
{%- endfor %}
