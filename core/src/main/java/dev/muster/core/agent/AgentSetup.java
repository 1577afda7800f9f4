package dev.muster.core.agent;

import dev.muster.api.spi.StateStore;
import dev.muster.core.agent.work.NodePlugins;
import org.jspecify.annotations.Nullable;

/** What an agent is built from. */
public record AgentSetup(
    String node, String bootId, long instance, NodePlugins plugins, @Nullable StateStore store) {}
