#!/bin/sh
# Muster's srun. It hands its arguments, directory and environment to the service that owns the
# job's directory, and then follows that service's orders. Client.java is the other end.
#
#   3  calls   to the service. Only this shell holds it, so its end says that srun has died.
#   4  orders  from the service
#   5  out     the tasks' standard output
#   6  err     the tasks' standard error
#   7  in      the tasks' standard input

set +aeuxC
export LC_ALL=C PATH="/usr/bin:/bin:$PATH"
job=${0%/*}/..

fail() {
  printf 'srun: error: %s\n' "$1" >&2
  exit 1
}
gone() { fail "the job's srun service is gone"; }

# Kills a helper, unless it has ended and its pid is now somebody else's.
dismiss() {
  read -r _ _ _ parent _ <"/proc/$1/stat" && [ "$parent" = $$ ] && kill -KILL "$1" && wait "$1"
} 2>/dev/null

# Copies descriptor $1 to the file that the order names, else to descriptor $2. The copier outlives
# signals that are sent to the whole job, so that the tasks' last words arrive.
copy() {
  if [ "$detail" = own ]; then
    command exec 9>&"$2"
  else
    file=$(printf '%bx' "$text")
    file=${file%x}
    if [ ! -w "$file" ] || [ -d "$file" ]; then
      # A trial, so that the shell's complaint can be cut down to its cause.
      cause=$({ true >>"$file"; } 2>&1) || fail "cannot open the output file $file: ${cause##*: }"
    fi
    if [ "$detail" = append ]; then
      command exec 9>>"$file"
    else
      command exec 9>"$file"
    fi
  fi || fail "cannot open the step's output"
  {
    trap '' HUP TERM USR1 USR2
    exec cat <&"$1" >&9 3>&- 4<&- 5<&- 6<&- 7>&- 9>&-
  } &
  copiers="$copiers $!"
  exec 9>&-
}

call() {
  interrupted=1
  echo "$1" >&3
}

# The first signal cancels the step and waits for it. A second one does not wait.
cancel() {
  trap - HUP INT TERM
  call "cancel $1"
}

[ -p "$job/requests" ] || gone
id=$$
# The name is taken only if a killed srun had this pid, or one in another namespace has it.
while [ -e "$job/$id.calls" ]; do id=$((id + 10000000)); done
at=$job/$id
mkfifo "$at.calls" "$at.orders" "$at.out" "$at.err" "$at.in" || fail "cannot reach the service"

has_input=1 one_output=0
if [ ! -e /proc/$$/fd/0 ] || [ /proc/$$/fd/0 -ef /dev/null ]; then has_input=0; fi
if [ /proc/$$/fd/1 -ef /proc/$$/fd/2 ]; then one_output=1; fi

# The shell's own copy of the environment lacks exported functions and unusual names.
{
  printf '%s\0' "$has_input" "$one_output" "$PWD" $# "$@" && cat /proc/$$/environ
} >"$at.request" || fail "cannot write the request"

# One end of a FIFO opens without waiting while 9 holds both.
exec 3<>"$at.calls" \
  9<>"$at.out" 5<"$at.out" \
  9<>"$at.err" 6<"$at.err" \
  9<>"$at.in" 7>"$at.in" \
  9<>"$job/alive" 8<"$job/alive" \
  9<>"$at.orders" 4<"$at.orders"

# Until the service has opened the orders, this helper keeps them open for as long as it lives.
{
  exec >&- 2>&- 3>&- 4<&- 5<&- 6<&- 7>&-
  read -r _ <&8
} &
stand_in=$!
exec 8<&- 9<&-
echo "$id" 1<>"$job/requests"

copiers='' feeder=''
trap 'cancel 1' HUP
trap 'cancel 2' INT
trap 'cancel 15' TERM
trap 'call "signal 10"' USR1
trap 'call "signal 12"' USR2
trap '[ -z "$feeder" ] || dismiss "$feeder"' EXIT

while :; do
  interrupted=
  if ! read -r order detail text <&4; then
    [ -n "$interrupted" ] || gone
    continue
  fi
  if [ -n "$stand_in" ]; then
    { kill -KILL "$stand_in" && wait "$stand_in"; } 2>/dev/null
    stand_in=
  fi
  case $order in
    out)
      copy 5 1
      exec 5<&-
      ;;
    err)
      copy 6 2
      exec 6<&-
      ;;
    in)
      # A background command's own standard input is empty.
      exec 8<&0
      {
        trap '' USR1 USR2
        exec cat <&8 >&7 2>/dev/null 3>&- 4<&- 5<&- 6<&- 7>&- 8<&-
      } &
      feeder=$!
      exec 7>&- 8<&-
      ;;
    confirm) echo confirmed >&3 ;;
    say) printf 'srun: %b\n' "$text" >&2 ;;
    exit) break ;;
  esac
done

status=$detail
for copier in $copiers; do
  while :; do
    interrupted=
    wait "$copier"
    copied=$?
    [ "$copied" -gt 128 ] && [ -n "$interrupted" ] || break
  done
  [ "$status" != 0 ] || status=$copied
done
[ -z "$text" ] || printf 'srun: %b\n' "$text" >&2
exit "$status"
