package dev.muster.core.shared.tree;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NodeSetTest {
  @ParameterizedTest
  @ValueSource(ints = {7, 8, 255, 256, 65_535, 65_536, 1 << 24, Integer.MAX_VALUE})
  void ranksAndNodesMapToEachOther(int last) {
    int[] indexes = {4, 5, 6, last};
    NodeSet nodes = NodeSet.of(indexes);
    assertThat(IntStream.range(0, nodes.size()).map(nodes::node).toArray()).isEqualTo(indexes);
    assertThat(IntStream.of(indexes).map(nodes::rankOf)).containsExactly(0, 1, 2, 3);
    assertThat(IntStream.of(-1, 0, 3, 9).map(nodes::rankOf)).containsOnly(-1);
  }

  @Test
  void indexesMustAscendAndBeWithinTheLimit() {
    assertThatThrownBy(() -> NodeSet.of(new int[] {3, 3})).hasMessageContaining("3 follows 3");
    assertThatThrownBy(() -> NodeSet.of(new int[] {-1})).hasMessageContaining("ascend");
    assertThatThrownBy(() -> NodeSet.of(new int[NodeSet.MAX_SIZE + 1]))
        .hasMessageContaining("limit");
  }
}
