/** Thread pools whose threads are all gone once they are closed. */
package dev.muster.process.threads;
