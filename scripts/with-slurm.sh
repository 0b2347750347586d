#!/bin/bash
# Usage: with-slurm.sh SLURM FOLDER COMMAND...
# Runs a command beside a Slurm cluster of one node, which is stopped afterwards. SLURM is what
# fetch-slurm.sh unpacked. The cluster listens on loopback, and all that it has is in FOLDER.
set -euo pipefail

# Slurm listens either everywhere or at the address of the host's name.
address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }' || true)
if [[ $address != 127.* ]]; then
    [[ $(hostname) != localhost ]] && unshare --uts true 2>/dev/null &&
        exec unshare --uts sh -c 'hostname localhost && exec "$@"' sh "$0" "$@"
    echo "with-slurm.sh: $(hostname) is not a loopback address in /etc/hosts; add it, or be root" >&2
    exit 1
fi

slurm=$(realpath "$1")
rm -rf "$2"
mkdir -p "$2"/{state,spool}
folder=$(realpath "$2")
shift 2

libraries=$(dirname "$slurm"/usr/lib/*/slurm-wlm)
export PATH=$slurm/usr/bin:$slurm/usr/sbin:$PATH SLURM_CONF=$folder/slurm.conf
export LD_LIBRARY_PATH=$libraries:$libraries/slurm-wlm${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

read -r controller_port node_port < <(python3 -c '
import socket
print(*[each.getsockname()[1] for each in [socket.create_server(("127.0.0.1", 0)) for _ in "ab"]])')

cat >"$SLURM_CONF" <<EOF
ClusterName=waystation
SlurmctldHost=$(hostname -s)($address)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
PluginDir=$libraries/slurm-wlm
PlugStackConfig=$folder/plugstack.conf
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
MailProg=/bin/true
# A requeued job waits for its old credential to expire.
AuthInfo=socket=$folder/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=node NodeAddr=$address CPUs=4
PartitionName=main Nodes=node Default=YES
EOF

daemons=()
start() {
    "$@" >"$folder/$1.log" 2>&1 </dev/null &
    daemons=("$!" "${daemons[@]}")
}

# Usage: await COMMAND...
await() {
    local end=$((SECONDS + 30))
    while ((SECONDS < end)); do
        "$@" 2>/dev/null && return
        sleep 0.1
    done
    echo "with-slurm.sh: '$*' never held; the logs are in $folder" >&2
    return 1
}

node_is_idle() { [[ $(sinfo --noheader --format=%t) == idle ]]; }

stop() {
    # Ctrl-C may have reached the daemons too.
    if [[ -n ${is_up:-} ]] && kill -0 "${daemons[1]}" 2>/dev/null; then
        scancel --partition=main || true
        await node_is_idle || true
    fi
    for daemon in "${daemons[@]}"; do
        kill "$daemon" 2>/dev/null || true
        wait "$daemon" || true
    done
}
trap stop EXIT

mungekey --create --keyfile="$folder/munge.key"
# It would refuse a folder that not every user can reach, as those under a home are.
start munged --foreground --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munge.pid" --seed-file="$folder/munge.seed"
await test -S "$folder/munge.socket"
# Debian has a suffix on these, which its packages hide with links.
controller=$(basename "$slurm"/usr/sbin/slurmctld*)
start "$controller" -D
start "slurmd${controller#slurmctld}" -D -N node -d "$slurm/usr/sbin/slurmstepd${controller#slurmctld}"
await node_is_idle
is_up=yes
"$@"
