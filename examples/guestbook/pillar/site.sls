guestbook:
  title: Our guestbook
  port: 8000

# Each may have `keys`, a list of lines as in authorized_keys.
people:
  operator1:
    fullname: First operator
    sudo: True
  operator2:
    fullname: Second operator
