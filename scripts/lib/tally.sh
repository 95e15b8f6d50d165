# shellcheck shell=bash
# Reports cases as the C tests' harness does.

passed=0
failed=0

# check NAME COMMAND...: a case, which fails with the first failing step of its command.
check() {
    local check_output check_status
    # Bash ignores errexit in anything that runs as a condition, so the status is read afterwards.
    set +e
    check_output=$(set -e; "${@:2}" 2>&1)
    check_status=$?
    set -e
    if ((check_status == 0)); then
        echo "ok     $1"
        passed=$((passed + 1))
    else
        printf '%s\nFAILED %s\n' "$check_output" "$1"
        failed=$((failed + 1))
    fi
}

finish() {
    echo "$passed passed, $failed failed"
    ((failed == 0))
}
