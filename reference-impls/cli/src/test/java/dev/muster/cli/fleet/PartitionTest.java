package dev.muster.cli.fleet;

import static dev.muster.cli.fleet.Commands.await;
import static dev.muster.cli.fleet.Workload.repeating;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Two controllers, three nodes and PostgreSQL, on a network of their own with no link to the
 * machine's. The story runs in a child JVM inside that network, where it is also the client.
 */
@Tag("slow")
class PartitionTest {
  private static final String SETTINGS =
      """
      StateStoreURL="jdbc:postgresql://%s/postgres?user=muster&sslmode=disable" SlurmctldTimeout=3
      TreeWidth=2 EndedJobsKept=20 ProctrackType=proctrack/pgid
      """
          .formatted(Hosts.HUB);

  private static final String POSTGRES = "$(ls -d /usr/lib/postgresql/*/bin | sort -V | tail -n 1)";

  @Test
  @Timeout(value = 10, unit = TimeUnit.MINUTES)
  void jobsGoOnWhenARelayAndThenTheLeaderAreCutOff(
      @TempDir(cleanup = CleanupMode.ON_SUCCESS) Path root) throws Exception {
    Needs.needCommand(
        "unshare --net --pid --fork --mount-proc ip link add name v1 type veth peer name v2",
        "root, iproute2 and network namespaces");
    Needs.needCommand("test -x " + POSTGRES + "/initdb", "Debian's postgresql package");

    List<String> story =
        Commands.concat(Commands.java(Story.class), List.of(Commands.passable(root).toString()));
    System.out.print(
        Commands.run(Commands.isolated(story))
            .lines()
            .filter(line -> line.startsWith("The "))
            .collect(Collectors.joining("\n", "", "\n")));
  }

  static final class Story {
    private final Path root;
    private final Hosts hosts = new Hosts();
    private final Site site;
    private final Workload workload;

    private Story(Path root) throws Exception {
      this.root = root;
      site =
          new Site(
              root,
              Hosts.SUBNET,
              List.of("head1", "head2"),
              List.of("n1", "n2", "n3"),
              SETTINGS,
              hosts::on);
      workload = new Workload(site.scheduler(), root.resolve("work"));
    }

    public static void main(String[] arguments) throws Exception {
      Story story = new Story(Path.of(arguments[0]));
      story.setUp();
      story.tell();
    }

    private void setUp() throws Exception {
      for (String host : site.hosts()) {
        hosts.add(host, site.address(host));
      }
      Commands.run("install", "-d", "-o", "postgres", root.resolve("database").toString());
      postgres(
          "initdb -U muster -A trust -E UTF8 --locale=C --no-sync && echo 'host all all samenet trust' >>pg_hba.conf");
      postgres(
          "pg_ctl -w -l log start -o \"-c listen_addresses="
              + Hosts.HUB
              + " -c unix_socket_directories=''\"");
      for (String host : Commands.concat(List.of("head1"), site.nodes)) {
        site.start(host);
      }
      await("head1 leads", () -> site.log("head1").contains("Leading"));
      site.start("head2");
    }

    private void tell() throws Exception {
      Scheduler scheduler = site.scheduler();
      JobSpec spec =
          JobSpec.allocation()
              .nodes(3)
              .exclusive(false)
              .directory(root.toString())
              .key("wide")
              .build();
      JobId wide = repeating(() -> scheduler.submit(spec)).get().id();
      repeating(() -> scheduler.find(wide).thenCompose(Job::started)).get();
      workload.start(Integer.MAX_VALUE, 4);

      cutOffARelay(wide);
      cutOffTheLeader(wide);
      postgres("pg_ctl -w -l log -m immediate restart");
      workload.awaitEnded(workload.endedSoFar() + 10);

      repeating(() -> scheduler.finish(wide, ExitStatus.SUCCESS)).get();
      assertThat(workload.finish()).as("requeues").isEmpty();
      await("all nodes are idle", site::isIdle);
      site.assertWell();
    }

    private void cutOffARelay(JobId wide) throws Exception {
      assertCompletes(startStep(wide, "before", "true"), "before");
      String relay = site.nodes.get(0);
      assertThat(
              hosts.hasConnection(relay, site.address("n2"))
                  || hosts.hasConnection(relay, site.address("n3")))
          .as("%s is a relay", relay)
          .isTrue();

      hosts.cutOff(relay);
      long cut = System.nanoTime();
      StepId step = startStep(wide, "bypass", "true");
      await("the nodes behind the relay get the order", () -> ranOn("bypass").size() == 2);
      System.out.printf(
          "The relay was bypassed after %d ms%n", (System.nanoTime() - cut) / 1_000_000);
      assertThat(ranOn("bypass")).doesNotContain(relay);

      hosts.reconnect(relay);
      assertCompletes(step, "bypass");
    }

    private void cutOffTheLeader(JobId wide) throws Exception {
      StepId step = startStep(wide, "across", "until [ -e go ]; do sleep 0.2; done");
      await("the step runs", () -> ranOn("across").size() == 3);
      await("head2 stands by", () -> site.log("head2").contains("Waiting for the lease"));

      hosts.cutOff("head1");
      long cut = System.nanoTime();
      Files.createFile(root.resolve("go"));
      assertCompletes(step, "across");
      System.out.printf(
          "The standby had the nodes after %d ms%n", (System.nanoTime() - cut) / 1_000_000);
      assertThat(site.log("head2")).contains("Leading");
      workload.awaitEnded(workload.endedSoFar() + 10);

      hosts.reconnect("head1");
      await("head1 stands by", () -> site.log("head1").contains("Waiting for the lease"));
    }

    private StepId startStep(JobId job, String name, String then) throws Exception {
      StepSpec spec =
          StepSpec.command("sh", "-c", "echo $SLURMD_NODENAME >>" + name + "; " + then)
              .nodes(3)
              .directory(root.toString())
              .build();
      return site.scheduler().start(job, spec).get().id();
    }

    private void assertCompletes(StepId step, String name) throws Exception {
      Supplier<CompletableFuture<StepInfo>> ask = () -> site.scheduler().step(step);
      await("step " + name + " ends", () -> repeating(ask).get().state().isEnded());
      assertThat(repeating(ask).get().state()).isEqualTo(StepState.COMPLETED);
      assertThat(ranOn(name)).containsExactlyInAnyOrderElementsOf(site.nodes);
    }

    private List<String> ranOn(String step) throws IOException {
      return Files.exists(root.resolve(step)) ? Files.readAllLines(root.resolve(step)) : List.of();
    }

    private void postgres(String command) throws Exception {
      Commands.run(
          "runuser",
          "-u",
          "postgres",
          "--",
          "sh",
          "-c",
          "cd \"$0\" && export PGDATA=. && " + POSTGRES + "/" + command,
          root.resolve("database").toString());
    }
  }
}
