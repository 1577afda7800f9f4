package dev.muster.local;

import static dev.muster.local.Machine.isRunning;
import static dev.muster.local.Tasks.shell;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.ExitStatus;
import dev.muster.api.Redirect;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * An agent meets a keeper of protocol 1. All that it may know of such a keeper is the name of its
 * socket, so a real keeper with a renamed socket stands in for one.
 */
class SpoolUpgradeTest extends SpoolTestBase {
  private String task;
  private long keeper;
  private Path socket;
  private Path oldSocket;

  @BeforeEach
  void leaveATaskUnderAnOldKeeper() throws Exception {
    Tasks tasks = new Tasks(shell("echo $$; read line; exit 7").input(Redirect.stream()));
    task = tasks.startOn(open("pgid")).nextLine();
    keeper = keeper();
    close();
    socket = files("keepers").stream().filter(file -> !Files.isRegularFile(file)).findAny().get();
    oldSocket = socket.resolveSibling(socket.getFileName().toString().replaceFirst("v\\d+", "v1"));
    Files.move(socket, oldSocket);
  }

  private Map<Path, String> contents() throws IOException {
    Map<Path, String> contents = new TreeMap<>();
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.toList()) {
        contents.put(file, Files.isRegularFile(file) ? Files.readString(file, ISO_8859_1) : "");
      }
    }
    return contents;
  }

  @Test
  void theSpoolIsRefusedByNameAndTheKeepersOwnVersionLosesNothing() throws Exception {
    Map<Path, String> before = contents();
    assertThatThrownBy(() -> open("pgid"))
        .isInstanceOf(IOException.class)
        .hasMessageContainingAll(
            directory.toString(), "(42.0)", "(pid " + keeper + ", protocol 1)", "drain the node");
    assertThat(contents()).isEqualTo(before);

    Files.move(oldSocket, socket);
    Tasks tasks = new Tasks(shell("x"));
    assertThat(tasks.recoverOn(open("pgid"), null)).isTrue();
    tasks.container.closeInput();
    assertThat(tasks.finish().status()).isEqualTo(ExitStatus.exited(7));
    assertThat(tasks.stdout()).isEqualTo(task + "\n");
  }

  @Test
  void onceTheKeeperIsKilledTheSpoolOpensAndItsStepIsLost() throws Exception {
    Machine.signal("KILL", keeper);
    awaitEnd(keeper);

    Tasks tasks = new Tasks(shell("x"));
    assertThat(tasks.recoverOn(open("pgid"), null)).isTrue();
    assertThat(tasks.finish().lost).hasSize(1);
    assertThat(isRunning(task)).isFalse();
  }

  @Test
  void aKeeperWithNoStepsIsNoObstacleAndGetsNoNewOnes() throws Exception {
    Files.delete(files("containers").get(0));

    Tasks next = new Tasks(shell("echo $PPID"), Tasks.Job.PLAIN.step(1)).startOn(open("pgid"));
    assertThat(next.finish().nextLine()).isNotEqualTo("" + keeper);
  }
}
