# Applies the SLS `change` to the servers in `wave`, while they get no requests.

take-out:
  salt.state:
    - tgt: {{ pillar.balancer.host }}
    - sls: balancer.switch
    - pillar: {{ {'wave': pillar.wave, 'switch': 'out'} | json }}

change:
  salt.state:
    - tgt: {{ pillar.wave | json }}
    - sls: {{ pillar.change }}
    - pillar: {{ {'release': pillar.get('release')} | json }}
    - require:
      - salt: take-out

roll-back:
  salt.state:
    - tgt: {{ pillar.wave | json }}
    - sls: web.rollback
    - require:
      - salt: take-out
    - onfail:
      - salt: change

# `roll-back` succeeds if it was not needed. If it fails, the servers stay out.
put-back:
  salt.state:
    - tgt: {{ pillar.balancer.host }}
    - sls: balancer.switch
    - pillar: {{ {'wave': pillar.wave, 'switch': 'in'} | json }}
    - require:
      - salt: roll-back
