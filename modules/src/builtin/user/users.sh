# shellcheck shell=dash

list_users() {
	if command -v getent >/dev/null; then getent passwd; else cat /etc/passwd; fi | cut -d: -f1
}
