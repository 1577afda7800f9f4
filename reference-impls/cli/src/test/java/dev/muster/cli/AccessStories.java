package dev.muster.cli;

import static dev.muster.cli.TestCluster.succeed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Muster.Result;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a key allows, and what one user's text can do to another. */
interface AccessStories extends OnSharedCluster {
  @Test
  default void usersTextCannotSteerTheTerminal() throws Exception {
    String text = "a\u001b[2J\u009b\u202eb";
    String id = cluster().ok("submit", "--hold", "-J", text + "\n7 forged", "--wrap", "true");
    cluster().ok("drain", "node2", "--reason", text);

    assertThat(cluster().ok("queue"))
        .hasLineCount(2)
        .contains("a\\u001b[2J\\u009b\\u202eb\\u000a7 forged");
    for (String shown :
        List.of(
            cluster().ok("acct", id),
            cluster().ok("nodes"),
            cluster().ok("why", "node2"),
            cluster().ok("events"),
            cluster().run("why", text).err())) {
      assertThat(shown).contains("[2J").matches("[ -~\n]*");
    }
    assertThat(cluster().json("acct", id).get("name").asText()).isEqualTo(text + "\n7 forged");
    cluster().ok("cancel", id);
    cluster().ok("resume", "node2");
    cluster().awaitIdle("node2");
  }

  @Test
  default void aUsersKeyActsOnlyOnThatUsersJobs() throws Exception {
    String ann =
        "--credentials=" + succeed("cert", "user", "ann", "--dir", cluster().root().toString());
    String bob =
        "--credentials=" + succeed("cert", "user", "bob", "--dir", cluster().root().toString());
    String id = cluster().ok("submit", ann, "--hold", "--wrap", "true");

    assertThat(cluster().json("acct", bob, id).get("user").asText()).isEqualTo("ann");
    for (Result refused :
        List.of(
            cluster().run("cancel", bob, id),
            cluster().run("release", bob, id),
            cluster().run("drain", bob, "node1", "--reason=x"),
            cluster().run("retire", bob, "node1"),
            cluster().run("reconfigure", bob))) {
      assertThat(refused.status()).isEqualTo(1);
      assertThat(refused.err()).contains("bob", "may not");
    }
    assertThat(cluster().json("acct", id).get("state").asText()).isEqualTo("PENDING");
    cluster().ok("cancel", ann, id);
    cluster().awaitJob(id, "CANCELLED");
  }

  @Test
  default void aUserNeitherLiftsAnAdministratorsHoldNorSeesAnothersFiles() throws Exception {
    String eve =
        "--credentials=" + succeed("cert", "user", "eve", "--dir", cluster().root().toString());
    String held = cluster().ok("submit", eve, "--hold", "--wrap", "true");
    cluster().ok("hold", held);
    Result refused = cluster().run("release", eve, held);
    assertThat(refused.status()).isEqualTo(1);
    assertThat(refused.err()).contains("only an administrator may release");
    cluster().ok("cancel", eve, held);

    String failed = cluster().ok("submit", "-i", "/no/merger-plans", "--wrap", "true");
    assertThat(cluster().awaitJob(failed, "FAILED").toString()).contains("merger-plans");
    for (String seen :
        List.of(
            cluster().ok("acct", eve, "--json", failed),
            cluster().ok("why", eve, failed),
            cluster().ok("why", eve, failed + ".batch"),
            cluster().ok("events", eve))) {
      assertThat(seen).contains("FAILED").doesNotContain("merger-plans");
    }
  }

  @Test
  default void aKeyFromAnotherAuthorityIsNamedAsTheCause() throws Exception {
    new TestCluster(work()).configure("");
    succeed("cert", "init", "--dir", work().toString());

    Result result =
        cluster().run("nodes", "--patience=0", "--credentials", work() + "/keys/admin.pem");
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.err()).contains("muster: error: cannot reach the controller", "authority");
  }
}
