/srv/conf: {file.managed: [contents: new]}
held: {cmd.run: [name: touch /srv/begun; sleep 600, creates: /srv/begun]}
watching: {cmd.wait: [name: test -e /srv/mended, watch: [/srv/conf]]}
changed: {cmd.run: [name: test -e /srv/mended, onchanges: [/srv/conf]]}
listening: {cmd.wait: [name: test -e /srv/mended, listen: [file: /srv/conf]]}
