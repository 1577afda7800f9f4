package dev.muster.sim.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class TraceTest extends TraceFiles {
  private static final String CLEAN =
      "; MaxProcs: 4\n" + record(100, 10, 4, 20) + record(101, 10, 1, 20);

  static Stream<String> asPeopleSaveIt() {
    return Stream.of(
        "\uFEFF" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('\n', '\r'),
        CLEAN.replace(' ', '\t').replace("\n", " \n\n  "),
        CLEAN.replace("; MaxProcs: 4", ";maxprocs : 4 (of 8; the rest are interactive)").strip(),
        CLEAN.replace(" 10 ", " 10.00 ").replace(" 100 ", " 1e2 "),
        record(101, 10, 1, 20) + "; a remark\n" + record(100, 10, 4, 20) + "; MaxProcs: 4");
  }

  @ParameterizedTest
  @MethodSource("asPeopleSaveIt")
  void aFileReadsLikeTheCleanOne(String text) {
    assertIsClean(read(text));
  }

  @Test
  void gzipIsKnownByItsContentAndMayHaveSeveralMembers() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (String line : CLEAN.lines().toList()) {
      try (OutputStream member = new GZIPOutputStream(bytes)) {
        member.write((line + "\n").getBytes(UTF_8));
      }
    }

    assertIsClean(read(bytes.toByteArray()));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(Arrays.copyOf(bytes.toByteArray(), bytes.size() - 12)))
        .withMessageContaining("the gzip data is damaged or cut short");
  }

  @Test
  void skippedRecordsAreCountedByTheirFirstCause() {
    Trace trace =
        trace(
            4,
            record(-1, 0, 1, 10),
            record(0, 0, 1, -1),
            record(0, -1, 1, 10),
            record(0, 5, 9, 0),
            record(0, 5, -1, 10),
            record(0, 5, 5, 10),
            record(0, 5, 4, 10));

    assertThat(trace)
        .hasToString(
            "1 job on 4 processors; 6 records skipped (no submit time: 1, no run time: 2,"
                + " no requested time: 1, no size: 1, too large: 1)");
    assertThat(trace.skipped()).containsEntry(Trace.Skip.NO_RUN_TIME, 2L);
  }

  @Test
  void theRequestedProcessorsCountBeforeTheAllocated() {
    Trace trace = trace(4, record(0, 5, 9, 10).replace("1.50 -1 -1", "1.50 -1 3"));

    assertThat(Replay.run(trace, "easy").jobs().get(0).size()).isEqualTo(3);
  }

  @Test
  void givenProcessorsOverrideTheHeader() throws IOException {
    Path file = Files.writeString(directory.resolve("t"), CLEAN.replace(": 4", ": many"));

    assertIsClean(Trace.read(file, 4));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Trace.read(file, 0))
        .withMessageContaining("between 1 and 1048576, not 0");
  }

  static Stream<List<String>> faults() {
    return Stream.of(
        List.of(CLEAN.replace("\n", "\r\n") + "1 2 3", "line 4: a record has 18 fields"),
        List.of(CLEAN.replace("1.50", "1,50"), "line 2: field 6 (CPU time) is not a number"),
        List.of(CLEAN.replace(" 101 ", " 1.5 "), "line 3: field 2 (submit time) is not a whole"),
        List.of(CLEAN.replace(" 101 ", " 1e30 "), "line 3: field 2 (submit time) is not a whole"),
        List.of(CLEAN + record(0, 1, 1, 1L << 40), "line 4: field 9 (requested time) is more"),
        List.of(CLEAN + ";".repeat(70_000), "line 4: it is longer than 65536"),
        List.of(CLEAN.replace(": 4", ": 1,024"), "line 1: MaxProcs must be a number"),
        List.of(CLEAN.replace(": 4", ": 1 024"), "line 1: MaxProcs must be a number"),
        List.of(CLEAN + "; MaxProcs: 8", "line 4: MaxProcs is 8 here, and was 4 before"),
        List.of(CLEAN.replace(": 4", ": -1"), "the header has no MaxProcs"),
        List.of(CLEAN.replace(" 20 ", " -1 "), "no record can be replayed: 2 records skipped (no"),
        List.of("", "the trace has no records"));
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("faults")
  void aFaultIsNamedWithItsLine(List<String> textAndMessage) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(textAndMessage.get(0)))
        .withMessageStartingWith(textAndMessage.get(1));
  }

  private static void assertIsClean(Trace trace) {
    assertThat(trace).hasToString("2 jobs on 4 processors; 0 records skipped");
    assertThat(starts(Replay.run(trace, "easy"))).containsExactly(0L, 10L);
  }
}
