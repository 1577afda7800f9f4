package dev.muster.jdbc;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PostgresBuilderTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "postgres://me:s3cret@127.0.0.1/muster",
        "jdbc:postgresql://me:s3cret@127.0.0.1/muster",
        "jdbc:postgresql://127.0.0.1?password=s3cret",
        "jdbc:postgresql://127.0.0.1/muster;password=s3cret",
        "jdbc:postgresql://127.0.0.1/muster?password=%s3cret",
        "jdbc:postgresql://127.0.0.1:99999/muster?password=s3cret",
      })
  void aMalformedUrlIsRefusedWithoutBeingQuoted(String url) {
    assertThatThrownBy(() -> JdbcStore.postgres(url))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("jdbc:postgresql://host:port/database")
        .hasMessageNotContaining("s3")
        .hasNoCause();
  }

  @Test
  void theNameSaysWhereAndNoMore() {
    String url = "jdbc:postgresql://127.0.0.1,[::1]:5433/db?password=s3cret&currentSchema=east";
    assertThat(JdbcStore.postgres(url).build())
        .hasToString("jdbc:postgresql://127.0.0.1,[::1]:5433/db (schema east)");
  }

  @Test
  void durationsHaveLimits() {
    var builder = JdbcStore.postgres("jdbc:postgresql://127.0.0.1/muster");
    assertThatThrownBy(() -> builder.lease(ofMillis(999))).hasMessageContaining("lease must be");
    assertThatThrownBy(() -> builder.timeout(ofMinutes(61))).hasMessageContaining("timeout must");
  }
}
