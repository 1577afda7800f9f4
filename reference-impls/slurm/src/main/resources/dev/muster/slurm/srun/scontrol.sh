#!/bin/sh
# The part of scontrol that hooks use: it places or lifts the calling script's own hold on its node.
# Each request is appended to the file $MUSTER_HOOK, and the FIFO beside it tells the agent to look.
PATH=/usr/bin:/bin:$PATH

refuse() {
  printf 'scontrol: %s\n' "$1" \
    "scontrol: Muster's hooks have only: update nodename=\$SLURMD_NODENAME state=drain|resume [reason=TEXT]" >&2
  exit 1
}

lower() {
  printf %s "$1" | LC_ALL=C tr '[:upper:]' '[:lower:]'
}

[ -n "$MUSTER_HOOK" ] || refuse "MUSTER_HOOK is not set, so this is no hook"
[ -n "$SLURMD_NODENAME" ] || refuse "a hook of the controller has no node; use the muster command"
[ "$(lower "$1")" = update ] || refuse "\"$1\" is not supported"
shift

node='' state='' reason=''
for word; do
  case $word in *=*) ;; *) refuse "\"$word\" is not key=value" ;; esac
  case $(lower "${word%%=*}") in
    nodename | node) node=${word#*=} ;;
    state) state=$(lower "${word#*=}") ;;
    reason) reason=${word#*=} ;;
    *) refuse "\"${word%%=*}\" cannot be updated" ;;
  esac
done

[ -n "$node" ] || refuse "nodename= is missing"
# Site scripts often take the machine's name for the node's.
host=$(uname -n)
[ "$node" = "$SLURMD_NODENAME" ] || [ "$node" = "$host" ] || [ "$node" = "${host%%.*}" ] ||
  refuse "this hook runs on $SLURMD_NODENAME, and cannot update \"$node\""
case $state in
  drain) [ -n "$reason" ] || refuse "state=drain needs a reason" ;;
  resume | undrain | idle) reason= ;;
  '') refuse "state= is missing" ;;
  *) refuse "state=$state is not supported" ;;
esac

printf '%.1000s\000' "$reason" >>"$MUSTER_HOOK" || exit 1
# Opened for reading too, a FIFO does not wait for the agent.
printf '%s\n' "${MUSTER_HOOK##*/}" 1<>"${MUSTER_HOOK%/*}/bell"
