/** The parent of tasks: it spawns them, holds their pipes and collects their status. */
package dev.muster.process.keeper;
