# shellcheck shell=dash

# device_names DEVICE: what the kernel may call a device, an image or a tag such as UUID=..., a line
# each: its path, its number, and the loop devices that it is behind.
device_names() {
	local path="$1"
	case $path in /*) ;; *) path=$(findfs "$path") || return ;; esac
	readlink -f -- "$path"
	if [ -b "$path" ]; then
		path=$(stat -L -c '0x%t 0x%T' -- "$path")
		printf '%d:%d\n' "${path% *}" "${path#* }"
	elif [ -f "$path" ]; then
		losetup -n -O NAME -j "$path"
	fi
} 2>/dev/null
