# shellcheck shell=dash
# Every run reads these, so they start no process.

# grains_first FILE...: prints the first of these short files that can be read.
grains_first() {
	local file line
	for file; do
		[ -r "$file" ] || continue
		while IFS= read -r line || [ -n "$line" ]; do
			printf '%s\n' "$line"
		done <"$file"
		return 0
	done
	return 1
}

# Prints one line for each of: kernel, host name, kernel release and version, PATH, a booted systemd.
grains_system() {
	local name value
	for name in ostype hostname osrelease version; do
		value=
		{ read -r value <"/proc/sys/kernel/$name"; } 2>/dev/null
		printf '%s\n' "$value"
	done
	printf '%s\n' "$PATH"
	[ ! -d /run/systemd/system ] || echo systemd
}
