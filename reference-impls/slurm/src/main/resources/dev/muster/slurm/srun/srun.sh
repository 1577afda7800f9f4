#!/bin/sh
# FIFOs are opened at both ends on purpose, traps call functions, and every sh on Linux has -ef.
# shellcheck disable=SC2094,SC2317,SC3013
#
# Muster's srun. It hands its arguments, directory, environment and limits to the service that owns
# the job's directory, and then follows that service's orders. Client.java is the other end.
# Called as scontrol, it does just the same.
#
# It cannot make files there, so it borrows a slot of them (Slots.java). If the service dies, it tells
# the next one how much output it has had, and hands back the last one's memo.
#
#   3  calls   to the service. Only this shell holds it, so its end says that srun has died.
#   4  orders  from the service
#   5  out     the tasks' standard output
#   6  err     the tasks' standard error
#   7  in      the tasks' standard input

set +aeuxC
export LC_ALL=C PATH="/usr/bin:/bin:$PATH"
job=${0%/*}/.. called_as=${0##*/}
patience=@PATIENCE@ most_slots=@SLOTS@ is_fallback=@FALLBACK@
cancelled='' waiting='' feeder='' stand_in='' memo=- opened='' suffix=''
out_copier='' err_copier='' out_bytes=0 err_bytes=0

fail() {
  printf '%s: error: %s\n' "$called_as" "$1" >&2
  exit 1
}
gone() { fail "the job's srun service is gone"; }

# Kills a helper, unless it has ended and its pid is now somebody else's.
dismiss() {
  [ -n "$1" ] && read -r _ _ _ parent _ <"/proc/$1/stat" && [ "$parent" = $$ ] &&
    kill -KILL "$1" && wait "$1"
} 2>/dev/null

find_service() {
  [ -p "$job/requests" ] && read -r service <"$job/service"
} 2>/dev/null

# The fallback is a copy of this script that stands behind the job's own on the PATH. It runs only
# if the job's directory has been removed, and waits for the service to make that again.
await_directory() {
  case $PATH: in
    */muster-job-*/bin:*) ;;
    *) fail "no job's directory is on the PATH" ;;
  esac
  job=${PATH%%/muster-job-*} name=${PATH#*/muster-job-} tries=0
  job=${job##*:}/muster-job-${name%%/*}
  until [ -e "$job/bin/$called_as" ] && find_service; do
    [ $((tries += 1)) -le 100 ] || fail "the job's directory $job has been removed"
    sleep 0.2
  done
}

# False once the job's directory has been removed. A new one has the slot too, but for somebody else.
has_slot() {
  read -r holder <"$at.claim" && [ "$holder" = "$token" ]
} 2>/dev/null

await_next_service() {
  [ "$patience" != 0 ] || gone
  last=$service told=
  IFS=. read -r since _ </proc/uptime
  while :; do
    [ -z "$cancelled" ] || exit $((128 + cancelled))
    find_service || gone
    [ "$service" = "$last" ] || return 0
    IFS=. read -r now _ </proc/uptime
    [ $((now - since)) -le "$patience" ] || fail "this node's agent has been away for $patience s"
    if [ -z "$told" ] && [ $((now - since)) -gt 10 ]; then
      echo "srun: this node's agent is away; waiting up to $patience s for it" >&2
      told=1
    fi
    sleep "${told:-0.1}" 3>&-
  done
}

# Whoever has written the first line of a slot's claim has the slot.
claim_slot() {
  read -r token </proc/sys/kernel/random/uuid || fail "cannot read /proc"
  token=$$-$token slot=0
  while [ "$slot" -lt "$most_slots" ]; do
    at=$job/$slot
    if [ ! -e "$at.claim" ]; then
      gate=$job/more.$service.$slot
      if [ -p "$gate" ]; then # The service closes it when there are more.
        exec 9<>"$gate" 8<"$gate" 9<&-
        echo "more $slot" 1<>"$job/requests"
        read -r _ <&8
        exec 8<&-
      fi
      [ -e "$at.claim" ] || await_next_service
      continue
    fi
    if [ ! -s "$at.claim" ]; then
      echo "$token" >>"$at.claim" || fail "cannot write in the job's directory"
      has_slot && return
    fi
    slot=$((slot + 1))
  done
  fail "the limit is $most_slots sruns at once for a job and node"
}

connect() {
  # One end of a FIFO opens without waiting while 9 holds both.
  exec 9<>"$at.out" 5<"$at.out" \
    9<>"$at.err" 6<"$at.err" \
    9<>"$at.in" 7>"$at.in" \
    9<>"$job/alive.$service" 8<"$job/alive.$service" \
    9<>"$at.orders" 4<"$at.orders"
  echo "hello $service $out_bytes $err_bytes $memo" >&3
  echo "$slot $token" 1<>"$job/requests"
  # Until the service has opened the orders, this helper keeps them open for as long as it lives.
  {
    exec >&- 2>&- 3>&- 4<&- 5<&- 6<&- 7>&-
    read -r _ <&8
  } &
  stand_in=$!
  exec 8<&- 9<&-
}

name_file() {
  case $text in
    *\\*) file=$(printf '%bx' "$text") && file=${file%x} ;;
    *) file=$text ;;
  esac
}

# Keeps what an earlier attempt wrote to $file under a name with $suffix, as OutputFile.java does on
# a node. What cannot be renamed is added to.
set_aside() {
  [ ! -e "$file$suffix" ] || return 0
  detail=append
  [ -f "$file" ] && [ -s "$file" ] && [ ! -h "$file" ] && mv -- "$file" "$file$suffix" &&
    (umask 077 && true >>"$file") && chmod -- "$(stat -c %a -- "$file$suffix")" "$file"
} 2>/dev/null

# Copies channel $1 from descriptor $2 to the file that the order names, else to descriptor $3. The
# copier outlives signals that are sent to the whole job, so that the tasks' last words arrive. It is
# dd because that counts.
copy() {
  own=$3
  if [ "$detail" != own ]; then
    name_file
    # To open one of these anew would empty the file that the caller is writing to.
    case $file in
      /dev/stdout | /dev/fd/1 | /proc/self/fd/1) own=1 ;;
      /dev/stderr | /dev/fd/2 | /proc/self/fd/2) own=2 ;;
      /dev/fd/[3-9] | /proc/self/fd/[3-9])
        fail "cannot write to $file, since srun uses descriptors 3 to 9; redirect with >&${file##*/} instead"
        ;;
      *) own= ;;
    esac
  fi
  if [ -n "$own" ]; then
    command exec 9>&"$own"
  else
    case $file in
      ?*/*)
        [ -d "${file%/*}" ] || cause=$(mkdir -p -- "${file%/*}" 2>&1) ||
          fail "cannot make the directory of the output file $file: ${cause##*: }"
        ;;
    esac
    case $opened in
      *"$1"*) detail=append ;;
      *) [ -z "$suffix" ] || set_aside ;;
    esac
    if [ ! -w "$file" ] || [ -d "$file" ]; then
      # A trial, so that the shell's complaint can be cut down to its cause.
      cause=$({ true >>"$file"; } 2>&1) || fail "cannot open the output file $file: ${cause##*: }"
    fi
    case $detail in
      append) command exec 9>>"$file" ;;
      *) command exec 9>"$file" ;;
    esac
  fi || fail "cannot open the step's output"
  opened="$opened $1" suffix=
  tally=$at.$1-count
  has_slot || tally=/dev/null
  {
    trap '' HUP TERM USR1 USR2
    exec dd bs=128k <&"$2" >&9 2>>"$tally" 3>&- 4<&- 5<&- 6<&- 7>&- 9>&-
  } &
  exec 9>&-
}

# Waits for copier $2 of channel $1, and gives its status.
finish_copy() {
  [ -n "$2" ] || return 0
  while :; do
    interrupted=
    wait "$2"
    copied=$?
    if [ "$copied" -le 128 ] || [ -z "$interrupted" ]; then break; fi
  done
  [ "$copied" = 0 ] || ! has_slot || while read -r line; do
    case $line in dd:*) echo "srun: error: cannot write the step's output: ${line##*: }" >&2 ;; esac
  done <"$at.$1-count"
  return "$copied"
}

# Sets $count to the bytes that copier $2 of channel $1 has passed on.
count_copy() {
  count=0
  [ -n "$2" ] || return 0
  finish_copy "$1" "$2" || exit
  count=
  while read -r number unit _; do
    case $unit in byte*) count=$number ;; esac
  done <"$at.$1-count"
  true >"$at.$1-count"
  [ -n "$count" ] || fail "this node's agent has died, and dd did not say how much output had come"
}

reconnect() {
  dismiss "$stand_in"
  dismiss "$feeder"
  exec 4<&- 5<&- 6<&- 7>&-
  has_slot || gone
  count_copy out "$out_copier"
  out_bytes=$((out_bytes + count))
  count_copy err "$err_copier"
  err_bytes=$((err_bytes + count))
  out_copier='' err_copier='' feeder=''
  await_next_service
  has_slot || gone
  connect
}

call() {
  interrupted=1
  echo "$1" >&3
}

# The first signal cancels the step and waits for it. A second one does not wait.
cancel() {
  trap - HUP INT TERM
  cancelled=$1
  call "cancel $1"
  [ -z "$waiting" ] || exit $((128 + $1))
}

[ "$is_fallback" = no ] || await_directory
find_service || gone
[ -w "$job/requests" ] || fail "this srun belongs to another user's job"

has_input=1 one_output=0
if [ ! -e /proc/$$/fd/0 ] || [ /proc/$$/fd/0 -ef /dev/null ]; then has_input=0; fi
if [ /proc/$$/fd/1 -ef /proc/$$/fd/2 ]; then one_output=1; fi

claim_slot
exec 3<>"$at.calls"
trap 'cancel 1' HUP
trap 'cancel 2' INT
trap 'cancel 15' TERM
trap 'call "signal 10"' USR1
trap 'call "signal 12"' USR2
trap 'dismiss "$feeder"; dismiss "$stand_in"' EXIT

# The shell's own copy of the environment lacks exported functions and unusual names.
{
  printf '%s\0' "$called_as" "$has_input" "$one_output" "$PWD" $# "$@" &&
    cat /proc/$$/environ /proc/$$/limits /proc/$$/status
} >>"$at.request" || fail "cannot write the request"
connect

while :; do
  interrupted=
  if ! read -r order detail text <&4; then
    [ -n "$interrupted" ] || reconnect
    continue
  fi
  if [ "$order" = wait ]; then # The service will open the orders again when it has room.
    waiting=1
    [ -z "$cancelled" ] || exit $((128 + cancelled))
    [ -z "$text" ] || printf '%s: %s\n' "$called_as" "$text" >&2
    continue
  fi
  waiting=
  # The step waits for the answer about its program, and later there is time.
  if [ -n "$stand_in" ] && [ "$order" != program ]; then
    dismiss "$stand_in"
    stand_in=
  fi
  case $order in
    out)
      copy out 5 1
      out_copier=$!
      exec 5<&-
      ;;
    err)
      copy err 6 2
      err_copier=$!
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
    program)
      name_file
      if [ -f "$file" ] && [ -x "$file" ]; then echo yes; else echo no; fi >&3
      ;;
    umask) umask "$detail" ;;
    keep) suffix=$detail ;;
    confirm) echo yes >&3 ;;
    memo) memo=$detail ;;
    say) printf '%s: %b\n' "$called_as" "$text" >&2 ;;
    exit) break ;;
  esac
done

failure=
finish_copy out "$out_copier" || failure=$?
finish_copy err "$err_copier" || failure=$?
[ -z "$text" ] || printf '%s: %b\n' "$called_as" "$text" >&2
dismiss "$feeder"
feeder=
exec 4<&- 5<&- 6<&- 7>&-
# The slot's FIFOs are empty, and nobody holds them, so they can be used again.
[ -n "$failure" ] || echo tidy >&3
[ "$detail" != 0 ] || exit "${failure:-0}"
exit "$detail"
