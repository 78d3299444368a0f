# Which hosts get which data.
base:
  '*':
    - site
