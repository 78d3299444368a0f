site:
  folder: ~/push-starter
  greeting: Hello
