# Which hosts get which states, when `push apply` names none.
base:
  '*':
    - site
