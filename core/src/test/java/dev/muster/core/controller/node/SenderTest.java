package dev.muster.core.controller.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.core.controller.node.Sender.Agent;
import dev.muster.core.controller.node.Sender.Standing;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whether a heartbeat shows a boot, a restart or an impostor, in every case. */
class SenderTest {
  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
          # last boot id, heard boot id, same journal, boot awaited, once it is admitted
          a,  a,  true,  false, RESUMED
          a,  a,  true,  true,  RESUMED
          a,  a,  false, false, RESTARTED
          a,  a,  false, true,  RESTARTED
          a,  b,  true,  false, BOOTED
          a,  b,  true,  true,  BOOTED
          a,  b,  false, false, BOOTED
          a,  b,  false, true,  BOOTED
          a,  '', true,  false, RESTARTED
          a,  '', true,  true,  BOOTED
          a,  '', false, false, RESTARTED
          a,  '', false, true,  BOOTED
          '', b,  true,  false, RESTARTED
          '', b,  true,  true,  BOOTED
          '', b,  false, false, RESTARTED
          '', b,  false, true,  BOOTED
          '', '', true,  false, RESUMED
          '', '', true,  true,  PRESUMED_BOOTED
          '', '', false, false, RESTARTED
          '', '', false, true,  BOOTED
          """)
  void bootIdsAndJournalsMatterOnlyForAnAdmittedSuccessor(
      String lastBoot, String boot, boolean sameJournal, boolean awaited, Sender successor) {
    Agent registered = new Agent(1, 10, lastBoot);
    Agent other = new Agent(2, sameJournal ? 10 : 20, boot);
    Agent same = new Agent(1, other.lineage(), boot);

    assertThat(Sender.of(registered, other, Standing.ADMITTED, awaited)).isEqualTo(successor);
    assertThat(Sender.of(registered, other, Standing.UNDECIDED, awaited))
        .isEqualTo(Sender.CLAIMANT);
    assertThat(Sender.of(registered, other, Standing.REFUSED, awaited)).isEqualTo(Sender.IMPOSTOR);
    for (Standing standing : Standing.values()) {
      assertThat(Sender.of(registered, same, standing, awaited)).isEqualTo(Sender.REGISTERED);
      assertThat(Sender.of(null, other, standing, awaited)).isEqualTo(Sender.FIRST);
    }
  }
}
