# Deploys the pillar's `release`, one wave after another. A wave that fails mends itself and ends
# the deployment; the waves before it are then taken back too.

{% set waves = pillar.servers | batch(pillar.wave_size) | list %}

{% for wave in waves %}
wave-{{ loop.index }}:
  salt.runner:
    - name: state.orchestrate
    - mods: wave
    - pillar: {{ {'wave': wave, 'change': 'web.release', 'release': pillar.release} | json }}
    {% if not loop.first %}
    - require:
      - salt: wave-{{ loop.index - 1 }}
    {% endif %}
{% endfor %}

{% for wave in waves[:-1] %}
undo-wave-{{ loop.index }}:
  salt.runner:
    - name: state.orchestrate
    - mods: wave
    - pillar: {{ {'wave': wave, 'change': 'web.rollback'} | json }}
    - failhard: True
    - require:
      - salt: wave-{{ loop.index }}
    - onfail:
      - salt: wave-{{ waves | length }}
{% endfor %}
