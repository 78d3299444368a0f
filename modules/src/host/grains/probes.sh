# shellcheck shell=dash
# The grains that take a process or a long file.

grains_has() {
	command -v "$1" >/dev/null
}

# grains_try COMMAND...: its output, without its complaints.
grains_try() {
	"$@" 2>/dev/null
}

# grains_package_architecture FAMILY
grains_package_architecture() {
	case $1 in
	Debian) dpkg --print-architecture ;;
	RedHat | Suse) rpm --eval '%{_host_cpu}' ;;
	*) return 1 ;;
	esac 2>/dev/null
}

# Prints the command line of process 1 on one line, then the init systems that its program mentions.
grains_init() {
	local line program
	line=$(tr '\0' ' ' </proc/1/cmdline)
	printf '%s\n' "$line"
	program=$(command -v "${line%% *}")
	case $program in
	*bin/init) grep -aioE 'upstart|sysvinit|systemd' "$program" ;;
	esac
	return 0
} 2>/dev/null

# grains_labelled FILE...: the first line of each that can be read, after its path and a tab.
grains_labelled() {
	local file line
	for file; do
		line=
		[ -r "$file" ] || continue
		read -r line <"$file"
		printf '%s\t%s\n' "$file" "$line"
	done
} 2>/dev/null

grains_disks() {
	local device
	for device in /sys/block/*; do
		[ -d "/sys/devices/virtual/block/${device##*/}" ] || grains_labelled "$device/queue/rotational"
	done
}

# Prints one word for each sign of a virtual machine or a container that the kernel gives.
grains_virtual_signs() {
	[ ! -d /proc/1/root/. ] || [ / -ef /proc/1/root/. ] || echo chroot
	if [ -f /proc/vz/version ]; then
		echo openvz-host
	elif [ -f /proc/vz/veinfo ]; then
		echo openvz-guest
	fi
	if [ -f /proc/xen/xsd_kva ] || grep -q control_d /proc/xen/capabilities; then
		echo xen-host
	elif [ -r /proc/xen/capabilities ] || [ -d /sys/bus/xen/drivers/xenconsole ]; then
		echo xen-guest
	fi
	! grep -q 'QEMU Virtual CPU' /proc/cpuinfo || echo qemu-cpu
	! grep -q container=lxc /proc/1/environ || echo lxc
} 2>/dev/null

grains_selinux() {
	grains_has selinuxenabled || return
	if selinuxenabled; then echo enabled; else echo disabled; fi
	getenforce || :
} 2>/dev/null

grains_systemd() {
	grains_has localectl && systemctl --version 2>/dev/null
}

# Prints the time zone's abbreviation, then the login's locale.
# shellcheck disable=SC2154  # the serving shell has set the login's LC_ALL aside
grains_locale() {
	date +%Z
	printf '%s\n' "${push_locale:-${LC_CTYPE:-${LANG-}}}"
}

grains_group() {
	id -gn 2>/dev/null
}

grains_python() {
	python3 -ISc 'import sys; print(sys.executable, *sys.version_info, sep="\n")' 2>/dev/null
}
