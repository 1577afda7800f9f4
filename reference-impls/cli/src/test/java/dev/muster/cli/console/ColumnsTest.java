package dev.muster.cli.console;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ColumnsTest {
  private final Columns table = new Columns("ID", "NAME", "REASON");

  @Test
  void aLongCellIsCutSoThatTheNextColumnStaysInLine() {
    table.add(1, "n".repeat(1000), "held");
    table.add(2, "n".repeat(40), "held");
    table.add(3, "語".repeat(30), "held");

    assertThat(table.text().lines())
        .containsExactly(
            "ID  NAME" + " ".repeat(38) + "REASON",
            "1   " + "n".repeat(37) + "...  held",
            "2   " + "n".repeat(40) + "  held",
            "3   " + "語".repeat(18) + "...   held");
  }

  @Test
  void theFirstAndLastCellsAreWhole() {
    table.add("i".repeat(50), "a", "r".repeat(500));

    assertThat(table.text().lines())
        .containsExactly(
            "ID" + " ".repeat(50) + "NAME  REASON", "i".repeat(50) + "  a     " + "r".repeat(500));
  }

  @Test
  void controlsWideCharactersAndAccentsKeepTheColumnsInLine() {
    table.add(1, "a\n\033", "x\ty");
    table.add(2, "学習🚀", "x");
    table.add(3, "e\u0301", "x");

    assertThat(table.text().lines())
        .containsExactly(
            "ID  NAME           REASON",
            "1   a\\u000a\\u001b  x\\u0009y",
            "2   学習🚀         x",
            "3   e\u0301              x");
  }
}
