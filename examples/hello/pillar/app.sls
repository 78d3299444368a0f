app:
  folder: /tmp/push-example/app
  settings:
    port: 8080
    workers: 4
