base:
  '*':
    - people
    - nginx
