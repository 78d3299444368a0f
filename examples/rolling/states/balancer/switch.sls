switch:
  cmd.script:
    - source: salt://balancer/switch.sh
    - args: {{ ([pillar.switch] + pillar.wave) | json }}
    - timeout: 120
