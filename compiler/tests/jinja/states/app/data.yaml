name: {{ colour | default("unseen") }}
list: [1]
