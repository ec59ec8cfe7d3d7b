#!/bin/sh
# Starts one Redis process in the current folder, which keeps its data. It reads REDISCLI_AUTH and ADDRESS.
#   server [OPTION...] | replica MASTER | sentinel MASTER | form-cluster NODE...
set -eu
role=$1
shift

# Only at the first start: Sentinel writes each failover to these files, and a restart must not undo it.
first_config() {
  [ -e redis.conf ] || (umask 077 && printf '%s\n' "$@" >redis.conf)
}

serve() {
  exec redis-server ./redis.conf --bind "${ADDRESS:-0.0.0.0}" ${ADDRESS:+--bind-source-addr "$ADDRESS"} \
    --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH" --appendonly yes --maxmemory-policy noeviction "$@"
}

formed() {
  for node; do redis-cli -h "$node" cluster info | grep -q cluster_state:ok || return 1; done
}

case $role in
server)
  first_config
  serve "$@"
  ;;
replica)
  first_config "replicaof $1 6379"
  serve
  ;;
sentinel)
  first_config "bind $ADDRESS" "requirepass $REDISCLI_AUTH" "sentinel announce-ip $ADDRESS" \
    "sentinel monitor crawl $1 6379 2" "sentinel auth-pass crawl $REDISCLI_AUTH" \
    'sentinel down-after-milliseconds crawl 5000' 'sentinel failover-timeout crawl 30000'
  exec redis-server ./redis.conf --sentinel
  ;;
form-cluster)
  if redis-cli -h "$1" cluster info | grep -q 'cluster_slots_assigned:0'; then
    redis-cli --cluster create $(printf '%s:6379 ' "$@") --cluster-replicas 1 --cluster-yes
  fi
  for _ in $(seq 60); do
    formed "$@" && exit
    sleep 1
  done
  echo 'The Redis Cluster did not come up in 60 s; see the logs of its nodes.' >&2
  exit 1
  ;;
*)
  echo "Unknown role \"$role\"; the head of $0 lists them." >&2
  exit 2
  ;;
esac
