#!/bin/sh
# FIFOs are opened at both ends on purpose, traps call functions, and every sh on Linux has -ef.
# shellcheck disable=SC2094,SC2317,SC3013
#
# The one client behind srun, squeue and Slurm's other commands, and behind those of muster that only
# ask the controller. It hands its name, arguments and directory to a service, which also gets its
# environment and limits, and then follows that service's orders. Client.java is the other end. The
# service is that of the job or hook in which it is called, or else the user's resident process, which
# it starts if need be. Each service has a directory.
#
# It cannot make files there, so it borrows a slot of them (Slots.java). If the service dies, it tells
# the next one how much output it has had, and hands back the last one's memo.
#
#   3  calls   to the service. Only this shell holds it, so its end says that the client has died.
#   4  orders  from the service
#   5  out     the standard output
#   6  err     the standard error
#   7  in      the standard input; once a feeder has that, the FIFO that a terminal's guard watches
#
# Any process beyond this one would show in the time of a call. So the usual path uses only
# what is built into the shell.

set +aeuxC
callers_path=${PATH:+$PATH:}/usr/bin:/bin
export LC_ALL=C PATH="/usr/bin:/bin:$PATH"
# ClientFiles.java rewrites this line in the copies that it makes.
copy=installed patience=0
most_slots=4096 held_slots=4
desk=${0%/*}/.. called_as=${0##*/} cluster=${MUSTER_DIR-} hook=${MUSTER_HOOK-}
door=${MUSTER_DOOR-} service=''
cancelled='' waiting='' feeder='' stand_in='' memo=- opened='' suffix=''
out_copier='' err_copier='' out_bytes=0 err_bytes=0
modes='' guard=''
runtime='' residents=0 calling='' if_lost='' trouble='' queue=''

fail() {
  restore_terminal
  printf '%s: error: %s\n' "$called_as" "$1" >&2
  exit 1
}
gone() { fail "the service of this job or hook is gone"; }
foreign() { fail "this $called_as belongs to another user's job"; }

# Kills a helper, unless it has ended and its pid is now somebody else's.
dismiss() {
  [ -n "$1" ] || return
  # The shell reads byte by byte, and the parent comes sooner here than the end of stat does.
  parent=
  {
    while read -r label parent && [ "$label" != PPid: ]; do :; done <"/proc/$1/status"
    [ "$parent" = $$ ] && kill -KILL "$1" && wait "$1"
  } 2>/dev/null
}

find_service() {
  [ -p "$desk/requests" ] && read -r service <"$desk/service"
} 2>/dev/null

# ClientFiles.java leaves this part out of a job's own copy, which is next to its service: {

variable_of() { tr '\0' '\n' <"/proc/$1/environ" | grep -a -m 1 "^$2="; }

# A job or hook has its service in a variable. A script that has emptied its environment still has
# an ancestor with that. Set but empty, it means that there is none. Beyond a program such as
# sudo the variable is another user's, who must not choose whose orders this shell follows.
ask_ancestors() {
  pid=$PPID
  while [ "$pid" -gt 1 ] && [ -O "/proc/$pid" ] && [ ! -u "/proc/$pid/exe" ]; do
    desk=$(variable_of "$pid" MUSTER_SERVICE)
    if [ -n "$desk" ]; then
      hook=$(variable_of "$pid" MUSTER_HOOK)
      door=$(variable_of "$pid" MUSTER_DOOR)
      desk=${desk#*=} hook=${hook#*=} door=${door#*=}
      [ -n "$desk" ]
      return
    fi
    read -r line <"/proc/$pid/stat" || break
    line=${line##*) ? }
    pid=${line%% *}
  done
  return 1
} 2>/dev/null

has_directory() { [ -e "$desk/bin/srun" ] && find_service; }

# Asks for the job's directory, as Door.java describes. False if no agent is there. The knocks stay
# open meanwhile, so that an agent which comes just now finds this one.
knock() {
  command exec 9<>"$door/answers" 8<"$door/answers" 9<>"$door/knocks" || return 0
  echo "${desk##*/}" >&9
  read -r _ <&8
  answered=$?
  exec 8<&- 9<&-
  return "$answered"
} 2>/dev/null

is_refused() { read -r refused <"$door/refused" && [ "$refused" = "${desk##*/}" ]; } 2>/dev/null

# A job has no directory until it asks for one, or after a cleaner has been there. Its PATH then leads
# to the fallback, a copy of this script under all the names. False if the job has left this node.
await_directory() {
  tries=0 ends=0 since=''
  until has_directory; do
    if [ -p "$door/knocks" ] && [ -p "$door/answers" ] && ! knock; then
      # The agent also closes the answers for a moment, to drop those that nobody has read.
      [ $((ends += 1)) -gt 2 ] || { sleep 0.1 && continue; }
      read -r patience <"$door/patience" || gone
      wait_for_agent
    elif has_directory; then
      return
    elif [ -e "$door/knocks" ] && [ ! -w "$door/knocks" ]; then
      foreign
    elif is_refused; then
      return 1
    elif [ $((tries += 1)) -gt 200 ]; then
      fail "the job's directory $desk is missing; the log of this node's agent may say why"
    elif [ "$tries" -gt 2 ]; then
      sleep 0.1
    fi
  done
}

# Whether $desk is that of a job or hook of this user.
is_served() { { [ ! -O "$door/knocks" ] || await_directory; } && [ -O "$desk/requests" ]; }

# Sets $runtime to the directory of this user's residents. The launcher makes the same choice.
name_runtime() {
  while read -r label _ uid _ && [ "$label" != Uid: ]; do :; done </proc/self/status ||
    fail "cannot read /proc"
  runtime=${XDG_RUNTIME_DIR-}
  case $runtime in /*) [ -d "$runtime" ] && [ -O "$runtime" ] ;; *) false ;; esac || runtime=/tmp
  runtime=$runtime/muster-$uid
}

is_own() { [ -d "$1" ] && [ -O "$1" ] && [ ! -h "$1" ]; }

# A resident has links to what it is for, and makes them only in a directory that it has found to be
# private. One in another container would see other files or another network.
find_resident() {
  is_own "$runtime" || return
  for desk in "$runtime"/resident-*; do
    [ "$desk/client" -ef "$0" ] && is_own "$desk" &&
      [ "$desk/cluster" -ef "$cluster" ] && [ "$desk/plugins" -ef "${MUSTER_PLUGINS:-/}" ] &&
      [ "$desk/process/root" -ef / ] && [ "$desk/process/ns/net" -ef /proc/self/ns/net ] &&
      find_service && return
  done
  return 1
}

# The launcher says what went wrong, and closes its output once the resident serves or has failed. It
# looks for java on the caller's PATH.
start_resident() {
  cause=$(mkdir -m 700 -- "$runtime" 2>&1) || is_own "$runtime" ||
    fail "cannot use $runtime (${cause##*: }); set XDG_RUNTIME_DIR to a local directory of your own"
  launcher=$(readlink -f -- "$0")
  case $launcher in
    */slurm/.client) launcher=${launcher%/slurm/.client}/bin/muster ;;
    *) launcher=${launcher%/reference-impls/*}/muster ;;
  esac
  [ -x "$launcher" ] || fail "muster is not beside $0; link to the commands, do not copy them"
  command exec 9>>"$runtime/lock" || fail "cannot write in $runtime"
  timeout 300 flock 9 || fail "another call has held $runtime/lock for 300 s, or flock is missing"
  find_resident || {
    cause=$(PATH=$callers_path setsid "$launcher" resident "$cluster" "$runtime" 2>&1 </dev/null 9>&- &)
    find_resident
  } || fail "the resident process did not start: ${cause#muster: error: }"
  exec 9>&-
}

choose_service() {
  desk=${MUSTER_SERVICE-}
  if [ "$called_as" != muster ] && [ -n "$desk" ] && is_served; then return; fi
  if [ -z "$cluster" ]; then
    if [ -e /etc/muster/muster.conf ]; then cluster=/etc/muster; else cluster=/; fi
  fi
  [ -d "$cluster" ] || cluster=/ # The command says what is wrong, if it needs a cluster at all.
  name_runtime
  if find_resident; then
    :
  elif [ "$called_as" != muster ] && [ -z "${MUSTER_SERVICE+set}" ] &&
    ask_ancestors && is_served; then
    runtime=
  else
    start_resident
  fi
}

# A resident that has left or died before it did anything for this call is replaced.
next_resident() {
  [ $((residents += 1)) -le 3 ] || fail "no resident process takes the call: $trouble"
  calling=
  exec 3>&- 4<&- 5<&- 6<&- 7>&-
  rm -f -- "$desk/client"
  find_resident || start_resident
}

# }

# False once the service's directory has been removed. A new one has the slot too, but for somebody else.
has_slot() {
  read -r holder <"$at.claim" && [ "$holder" = "$token" ]
} 2>/dev/null

# Sleeps a little, unless the agent has been away for too long. The first call needs $since empty.
wait_for_agent() {
  [ "${patience:-0}" != 0 ] || gone
  IFS=. read -r now _ </proc/uptime
  [ -n "$since" ] || since=$now told=''
  [ $((now - since)) -le "$patience" ] || fail "this node's agent has been away for $patience s"
  if [ -z "$told" ] && [ $((now - since)) -gt 10 ]; then
    echo "$called_as: this node's agent is away; waiting up to $patience s for it" >&2
    told=1
  fi
  sleep "${told:-0.1}" 3>&-
}

await_next_service() {
  # Only the service's own copy of this script knows whether another service may take over.
  [ "$copy" != installed ] || patience=$(sed -n 's/^copy=.* patience=//p' "$desk/bin/srun")
  [ "${patience:-0}" != 0 ] || gone
  last=$service since=''
  while :; do
    [ -z "$cancelled" ] || exit $((128 + cancelled))
    find_service || gone
    [ "$service" = "$last" ] || return 0
    wait_for_agent
  done
}

# Whoever has written the first line of a slot's claim has the slot.
claim_slot() {
  read -r token </proc/sys/kernel/random/uuid || fail "cannot read /proc"
  token=$$-$token slot=0
  while [ "$slot" -lt "$most_slots" ]; do
    at=$desk/$slot
    if [ ! -e "$at.claim" ]; then
      gate=$desk/more.$service.$slot
      # The service closes the gate when there are more.
      if [ -p "$gate" ] && command exec 9<>"$gate" 8<"$gate" 9<&-; then
        echo "more $slot" 1<>"$desk/requests"
        read -r _ <&8
        exec 8<&-
      fi
      if [ ! -e "$at.claim" ]; then
        [ -z "$runtime" ] || return 1
        await_next_service
      fi
      continue
    fi
    if [ ! -s "$at.claim" ]; then
      echo "$token" >>"$at.claim" || return
      has_slot && return
    fi
    slot=$((slot + 1))
  done
  fail "the limit is $most_slots calls at once"
}

connect() {
  # One end of a FIFO opens without waiting while 9 holds both.
  command exec 9<>"$at.out" 5<"$at.out" \
    9<>"$at.err" 6<"$at.err" \
    9<>"$at.in" 7>"$at.in" \
    9<>"$at.orders" 4<"$at.orders" || return
  # The service holds the orders of its first slots open for their next client. Elsewhere a helper
  # does until the service has opened them or has died, since their end says the latter.
  held=1
  if [ "$1" = again ] || [ "$slot" -ge "$held_slots" ]; then
    held=
    command exec 9<>"$desk/alive.$service" 8<"$desk/alive.$service" 9<>"$at.orders" || return
  fi
  echo "hello $service $out_bytes $err_bytes $memo" >&3
  echo "$slot $token$queue" 1<>"$desk/requests"
  if [ -z "$held" ]; then
    {
      exec >&- 2>&- 3>&- 4<&- 5<&- 6<&- 7>&-
      read -r _ <&8
    } &
    stand_in=$!
  fi
  exec 8<&- 9<&-
}

send_request() {
  command exec 3<>"$at.calls" || return
  calling=1 names_program=1
  # If no word is a program in this directory, the service need not ask about the command.
  if [ "$called_as" = srun ] && [ $# -le 32 ]; then
    names_program=0
    for word; do [ ! -x "./$word" ] || names_program=1; done
  fi
  printf '%s\0' "$called_as" $$ "$has_input" "$one_output" "$names_program" "$hook" "$PWD" $# "$@" >>"$at.request"
}

place_call() {
  until trouble="cannot write in $desk" && claim_slot && send_request "$@" && connect first; do
    [ -n "$runtime" ] || fail "$trouble"
    next_resident
  done
}

call() {
  interrupted=1
  [ -z "$calling" ] || echo "$1" >&3
}

# The first signal cancels the step and waits for it. A second one does not wait.
cancel() {
  trap - HUP INT TERM
  cancelled=$1
  [ -n "$calling" ] || exit $((128 + $1))
  call "cancel $1"
  [ -z "$waiting" ] || exit $((128 + $1))
}

# Dies of the signal, as a program would, so that a loop in the calling shell ends too.
leave() {
  dismiss "$feeder"
  dismiss "$stand_in"
  trap - "$1"
  kill -s "$1" $$
}

restore_terminal() {
  [ -z "$guard" ] || dismiss "$guard"
  [ -z "$modes" ] || stty "$modes" 2>/dev/null
  modes='' guard=''
}

# The launcher calls this script by its own name, with the cluster's directory first.
if [ "$called_as" = .client ]; then
  called_as=muster cluster=$1
  shift
fi
case $copy in
  installed) choose_service ;;
  fallback)
    desk=${MUSTER_SERVICE-}
    [ -n "$desk" ] || ask_ancestors || fail "MUSTER_SERVICE is not set, so this is no job"
    await_directory || fail "its job has left this node"
    ;;
  hooks) [ -n "$hook" ] || ask_ancestors || desk=${0%/*}/.. ;;
esac
if [ -z "$runtime" ]; then
  [ -n "$service" ] || find_service || gone
  [ -w "$desk/requests" ] || foreign
fi

has_input=1 one_output=0
if [ ! -e /proc/$$/fd/0 ] || [ /proc/$$/fd/0 -ef /dev/null ]; then has_input=0; fi
if [ /proc/$$/fd/1 -ef /proc/$$/fd/2 ]; then one_output=1; fi

trap 'dismiss "$feeder"; dismiss "$stand_in"; restore_terminal' EXIT
case $called_as in
  srun | salloc)
    output="the step's output"
    trap 'cancel 1' HUP
    trap 'cancel 2' INT
    trap 'cancel 15' TERM
    trap 'exit 131' QUIT
    trap 'call "signal 10"' USR1
    trap 'call "signal 12"' USR2
    ;;
  *)
    output='to standard output'
    cd -P . 2>/dev/null || :
    trap 'leave HUP' HUP
    trap 'leave INT' INT
    trap 'leave TERM' TERM
    ;;
esac
place_call "$@"

# A shell reads a script as it goes, so it reads the rest of this one while the service is at work.

# For a service that cannot read this in /proc. The shell's own copy of the environment lacks
# exported functions and unusual names.
describe() {
  if cat /proc/$$/environ /proc/$$/limits /proc/$$/status >>"$at.request"; then echo yes; else echo no; fi >&3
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
    case $line in dd:*) echo "$called_as: error: cannot write $output: ${line##*: }" >&2 ;; esac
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
  restore_terminal
  dismiss "$stand_in"
  dismiss "$feeder"
  exec 4<&- 5<&- 6<&- 7>&-
  if [ -n "$if_lost" ]; then
    finish_copy out "$out_copier"
    finish_copy err "$err_copier"
    fail "$(printf %b "$if_lost")"
  elif [ -n "$runtime" ]; then
    [ -z "$cancelled" ] || exit $((128 + cancelled))
    trouble='each has left or died'
    next_resident
    place_call "$@"
    return
  fi
  has_slot || gone
  count_copy out "$out_copier"
  out_bytes=$((out_bytes + count))
  count_copy err "$err_copier"
  err_bytes=$((err_bytes + count))
  out_copier='' err_copier='' feeder=''
  await_next_service
  has_slot || gone
  connect again
}

# Adds the first $detail bytes of a file, or of the standard input, to the request.
hand_over() {
  name_file
  if [ "$has_input" = 1 ]; then exec 8<&0; else exec 8</dev/null; fi
  head -c "$detail" -- "$file" <&8 >>"$at.request" 2>>"$at.err-count" 3>&- 4<&- 5<&- 6<&- 7>&- 8<&- &
  feeder=$!
  exec 8<&-
  if wait "$feeder"; then echo yes; else echo no; fi >&3
  feeder=
}

is_in_background() {
  read -r about </proc/self/stat || return
  # shellcheck disable=SC2086 # The fields are to be split.
  set -- ${about##*) }
  [ "$6" -gt 0 ] && [ "$6" != "$3" ]
}

# To read a terminal from the background would stop all of srun, so this waits for the foreground.
# A read that is under way when srun is put in the background fails, since its signal is ignored.
feed_lines() {
  trap '' TTIN
  while :; do
    while is_in_background; do sleep 1 >/dev/null; done
    while IFS= read -r line; do printf '%s\n' "$line" || return; done
    printf %s "$line" && is_in_background || return
  done
}

tell_size() { echo "size $(stty size 2>/dev/null)" 1<>"$at.calls"; }

# If this shell were killed, its feeder would take the next keys, and its terminal might stay raw. So a
# guard waits for the end of a FIFO that only this shell writes to. The guard also reports new sizes,
# since in bash SIGWINCH interrupts a wait but no read.
guard_terminal() {
  [ -p "$at.life" ] && command exec 7<>"$at.life" 8<&0 9<"$at.life" || return
  {
    trap '' HUP TERM USR1 USR2
    exec <&8 >/dev/null 2>&1 3>&- 4<&- 5<&- 6<&- 7>&- 8<&-
    read -r _ <&9 &
    if [ -n "$modes" ]; then
      trap 'interrupted=1; tell_size' WINCH
      tell_size
    fi
    while interrupted= && ! wait $! && [ -n "$interrupted" ]; do :; done
    [ ! "/proc/$feeder/fd/0" -ef /proc/self/fd/0 ] || kill -KILL "$feeder"
    [ -z "$modes" ] || stty "$modes"
  } &
  guard=$!
  exec 8<&- 9<&-
}

# Runs salloc's command in the foreground, since a shell has those in the background ignore Ctrl-C.
# Traps wait for it to end, so a helper reads the orders, and SIGHUP and SIGTERM kill this shell.
run_command() {
  name_file
  trap : INT QUIT USR1 USR2
  trap - HUP TERM
  {
    trap '' HUP TERM USR1 USR2
    exec >&- 3>&- 5<&- 6<&- 7>&-
    while read -r order detail text <&4 && [ "$order" != resume ]; do
      case $order in
        say) printf '%s: %b\n' "$called_as" "$text" >&2 ;;
        kill) kill "-$detail" "$text" 2>/dev/null ;;
      esac
    done
  } &
  helper=$!
  (
    [ -z "$cancelled" ] || exit $((128 + cancelled))
    read -r pid _ </proc/self/stat
    echo "started $pid" >&3
    exec 3>&- 4<&- 5<&- 6<&- 7>&-
    eval "$file"
  )
  call "ended $?"
  trap - INT QUIT USR1 USR2
  wait "$helper"
}

while :; do
  interrupted=
  if ! read -r order detail text <&4; then
    [ -n "$interrupted" ] || reconnect "$@"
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
        exec <&8 >&7 2>/dev/null 3>&- 4<&- 5<&- 6<&- 7>&- 8<&-
        if [ -t 0 ] && [ -z "$modes" ]; then feed_lines; else exec cat; fi
      } &
      feeder=$!
      exec 7>&- 8<&-
      [ ! -t 0 ] || guard_terminal
      ;;
    program)
      name_file
      if [ -f "$file" ] && [ -x "$file" ]; then echo yes; else echo no; fi >&3
      ;;
    print) printf %b "$text" 2>/dev/null || fail "cannot write $output" ;;
    complain) printf %b "$text" >&2 ;;
    file) hand_over ;;
    describe) describe ;;
    away) reconnect "$@" ;;
    again) # All that is left is a long wait, for which the service has no room yet.
      exec 4<&- 5<&- 6<&- 7>&-
      echo tidy >&3
      exec 3>&-
      queue=' waits'
      place_call "$@"
      ;;
    once) if_lost=$text ;;
    size) tell_size ;;
    raw) modes=$(stty -g) && stty raw -echo -iexten ;;
    run) run_command ;;
    umask) umask "$detail" ;;
    keep) suffix=$detail ;;
    confirm) echo yes >&3 ;;
    memo) memo=$detail residents=0 ;;
    say) printf '%s: %b\n' "$called_as" "$text" >&2 ;;
    exit) break ;;
  esac
done

failure=
finish_copy out "$out_copier" || failure=$?
finish_copy err "$err_copier" || failure=$?
restore_terminal
[ -z "$text" ] || printf '%s: %b\n' "$called_as" "$text" >&2
dismiss "$feeder"
feeder=
exec 4<&- 5<&- 6<&- 7>&-
# The slot's FIFOs are empty, and nobody holds them, so they can be used again.
[ -n "$failure" ] || echo tidy >&3
[ "$detail" != 0 ] || exit "${failure:-0}"
exit "$detail"
