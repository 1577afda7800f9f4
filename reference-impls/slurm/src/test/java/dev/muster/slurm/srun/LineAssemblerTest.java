package dev.muster.slurm.srun;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LineAssemblerTest {
  @Test
  void linesStayWholeAndLabelsLineUp() {
    LineAssembler lines = new LineAssembler(11, true);
    assertThat(lines.accept(3, "one\ntw".getBytes(UTF_8))).asString().isEqualTo(" 3: one\n");
    assertThat(lines.accept(10, "\nend".getBytes(UTF_8))).asString().isEqualTo("10: \n");
    assertThat(lines.accept(3, "o\n".getBytes(UTF_8))).asString().isEqualTo(" 3: two\n");
    assertThat(lines.finish()).asString().isEqualTo("10: end\n");
  }

  @Test
  void withoutLabelsNothingIsAdded() {
    LineAssembler lines = new LineAssembler(2, false);
    assertThat(lines.accept(1, "a\nb".getBytes(UTF_8))).asString().isEqualTo("a\n");
    assertThat(lines.finish()).asString().isEqualTo("b");
  }

  @Test
  void anEndlessLineIsNotHeldForEver() {
    LineAssembler lines = new LineAssembler(2, false);
    assertThat(lines.accept(0, new byte[LineAssembler.MAX_LINE])).isEmpty();
    assertThat(lines.accept(0, new byte[1])).hasSize(LineAssembler.MAX_LINE + 1);
  }
}
