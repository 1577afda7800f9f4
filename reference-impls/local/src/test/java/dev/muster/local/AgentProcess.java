package dev.muster.local;

import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.JournalEntry;
import dev.muster.process.keeper.detached.JobUsers;
import dev.muster.process.linux.Account;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;

/** An agent in a JVM of its own, which says how far it is and waits to be killed. */
final class AgentProcess {
  private AgentProcess() {}

  public static void main(String[] arguments) throws Exception {
    Spool.Builder spool = Spool.builder(Path.of(arguments[1])).tracker(arguments[2]);
    List<String> rest = List.of(arguments).subList(3, arguments.length);
    switch (arguments[0]) {
      case "step" -> step(spool.open(), rest.get(0), rest.size() > 1 ? rest.get(1) : null);
      case "launch" -> launch(spool.open().tracker(), rest.get(0), Integer.parseInt(rest.get(1)));
      case "hook" -> hook(spool.open());
      case "flood" -> flood(spool.open().tracker(), rest.get(0));
      case "embedded" ->
          flood(ProcessTrackers.cgroup(EnumSet.allOf(CgroupLimit.class)), rest.get(0));
      case "unprivileged" -> unprivileged();
      default -> throw new IllegalArgumentException(arguments[0]);
    }
    System.in.read();
  }

  /**
   * Takes the first line of output as delivered, prints it and the handle, and writes the journal.
   */
  private static void step(Spool spool, String script, String user) throws Exception {
    spool.store().open(entry -> {});
    Tasks tasks = new Tasks(shell(script).input(Redirect.stream()), Tasks.Job.PLAIN.user(user));
    String line = tasks.startOn(spool.tracker()).nextLine();
    tasks.container.delivered(0, Channel.STDOUT, line.length() + 1);
    Machine.await(tasks.container.write("from the first agent\n".getBytes(UTF_8)));
    spool.store().append(JournalEntry.of(1, 1, tasks.container.handle().getBytes(UTF_8)));
    System.out.println(line);
  }

  /** Starts a step, and then on a line of input another. */
  private static void launch(ProcessTracker tracker, String script, int tasks) throws Exception {
    System.out.println(new Tasks(shell("echo ready")).startOn(tracker).nextLine());
    System.in.read();
    new Tasks(shell(script).tasks(tasks), Tasks.Job.PLAIN.step(1)).startOn(tracker);
  }

  private static void hook(Spool spool) throws Exception {
    Tasks tasks = new Tasks(shell("(setsid sleep 600 & echo $!); echo $$; exec env -i sleep 600"));
    tasks.startOn(spool.hookTracker());
    System.out.println(tasks.nextLine());
    System.out.println(tasks.nextLine());
  }

  /** Starts tasks without end, so that a kill finds some in every stage of their start. */
  private static void flood(ProcessTracker tracker, String duration) {
    System.out.println(new Tasks(command("sleep", duration)).startOn(tracker).container.handle());
    for (int thread = 1; thread <= 3; thread++) {
      Tasks.Job job = Tasks.Job.PLAIN.step(thread).granted(1, 100);
      StepSpec.Builder spec = TrackerContract.script("#!/bin/sh\nexec sleep " + duration).tasks(4);
      Thread starter =
          new Thread(
              () -> {
                while (true) {
                  new Tasks(spec, job).startOn(tracker).kill();
                }
              });
      starter.setDaemon(true);
      starter.start();
    }
  }

  private static void unprivileged() {
    NativeRuntime.start();
    Runnable tryUsers =
        () -> {
          for (String name : List.of("nobody", "daemon", "no-such-user")) {
            try {
              System.out.println(new JobUsers().named(name).groupIds());
            } catch (StartException e) {
              System.out.println(e.isNodeFault() + " " + e.getMessage());
            }
          }
        };
    tryUsers.run(); // As root, which also loads the classes while they can be read.
    Account nobody = Account.named("nobody").orElseThrow();
    Account.become(nobody.uid(), nobody.gid(), new int[0]);
    tryUsers.run();
  }
}
