app: {port: 80, hosts: [b, a], db: {user: u, name: n}, note: "a\nb", nothing: null}
users: [{name: Bob, uid: 2, team: x}, {name: ann, uid: 1, team: X}, {name: cy, uid: 3}]
ports: {80: http, true: yes}
site: {room: 1, rack: 0}
flavour: mild
