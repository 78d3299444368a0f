# shellcheck shell=dash

# describe FOLDER REMOTE BRANCH: the repository's state, as lines of a key and a value.
describe() {
	local branch
	cd -- "$1" && git rev-parse --git-dir >/dev/null || return
	branch=$(git symbolic-ref -q --short HEAD)
	printf 'branch %s\n' "$branch"
	printf 'head %s\n' "$(git rev-parse -q --verify HEAD)"
	printf 'url %s\n' "$(git config "remote.$2.url")"
	printf 'upstream %s\n' "$(git for-each-ref --format='%(upstream:short)' "refs/heads/${3:-$branch}")"
	git diff --quiet HEAD -- 2>/dev/null
	printf 'dirty %s\n' $?
	git show-ref -d
	[ $? -le 1 ]
}

# relate FOLDER BASE COMMIT: prints COMMIT in full if the repository has it, then `ahead` if BASE
# leads to it.
relate() {
	cd -- "$1" || return
	git rev-parse -q --verify "$3^{commit}" || return 0
	if [ -z "$2" ] || git merge-base --is-ancestor "$2" "$3"; then
		echo ahead
	fi
}

# empty_folder FOLDER
empty_folder() {
	find "$1/" -mindepth 1 -maxdepth 1 -exec rm -rf -- {} +
}

# config REPOSITORY ARGUMENT...: without a repository, the user's own configuration.
config() {
	local repository="$1"
	shift
	if [ -n "$repository" ]; then
		git -C "$repository" config --local "$@"
	else
		git config --global "$@"
	fi
}

# config_values REPOSITORY ARGUMENT...: for a search, which may find nothing.
config_values() {
	config "$@"
	[ $? -le 1 ]
}

# config_is REPOSITORY KEY VALUES: VALUES has a line for each.
config_is() {
	[ "$(config "$1" --get-all -- "$2" && echo .)" = "$3." ]
}

# config_lacks REPOSITORY KEY_PATTERN VALUE_PATTERN
config_lacks() {
	config "$1" --get-regexp -- "$2" "$3" >/dev/null
	[ $? -eq 1 ]
}

# config_set REPOSITORY KEY VALUE...
config_set() {
	local repository="$1" key="$2" value how=--replace-all
	shift 2
	for value; do
		config "$repository" "$how" -- "$key" "$value" || return
		how=--add
	done
}

has_git() {
	command -v git
}
