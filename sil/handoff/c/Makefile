# make        builds $(BUILD)/libaerobrake.a
# make test   runs the self-test
# make size   measures example.c, linked with all that it needs
#
# TARGET is host, cortex-m7 or ppc750. The last two run in QEMU.

TARGET = host
BUILD = build/$(TARGET)
SIZE = size
include sources.mk

ifeq ($(TARGET),host)
CFLAGS = -O3
else ifeq ($(TARGET),cortex-m7)
TOOLS = arm-none-eabi-
CFLAGS = -O2 -fpeel-loops
MACHINE = -mcpu=cortex-m7 -mthumb -mfpu=fpv5-d16 -mfloat-abi=hard -DCOUNTS_INSTRUCTIONS
TESTS += cortex-m7/startup.c
TEST_LINK = -nostartfiles --specs=rdimon.specs -T cortex-m7/mps2.ld -Wl,--gc-sections
EXAMPLE_LINK = -nostartfiles -Wl,--entry=main,--gc-sections
RUN = qemu-system-arm -M mps2-an500 -icount shift=0 -display none -serial none -monitor none \
	-semihosting -kernel
else ifeq ($(TARGET),ppc750)
TOOLS = powerpc-linux-gnu-
CFLAGS = -O2
MACHINE = -mcpu=750 -fno-pie -no-pie
TESTS += ppc750/libm.c
TEST_LINK = -static
EXAMPLE_LINK = -Wl,--gc-sections
RUN = qemu-ppc -cpu 750
else
$(error TARGET is $(TARGET); expected host, cortex-m7 or ppc750)
endif

ifdef TOOLS
CC = $(TOOLS)gcc
AR = $(TOOLS)ar
SIZE = $(TOOLS)size
endif

# Keep -ffp-contract=off and never add -ffast-math: the networks then give the same bits everywhere.
COMPILE = $(CC) -std=c11 -ffp-contract=off -fno-math-errno -fno-trapping-math -Wall -Wextra \
	-ffunction-sections -fdata-sections -I. $(MACHINE) $(CFLAGS)

.PHONY: test size clean

$(BUILD)/libaerobrake.a: $(SOURCES:%.c=$(BUILD)/%.o)
	$(AR) rcs $@ $^

test: $(BUILD)/selftest
	$(RUN) $<

size: $(BUILD)/example
	$(SIZE) $<

clean:
	rm -rf build

$(BUILD)/selftest: $(TESTS:%.c=$(BUILD)/%.o) $(BUILD)/libaerobrake.a
	$(COMPILE) $(TEST_LINK) $^ -lm -o $@

$(BUILD)/example: $(BUILD)/example.o $(BUILD)/libaerobrake.a
	$(COMPILE) $(EXAMPLE_LINK) $^ -lm -o $@

$(BUILD)/%.o: %.c $(wildcard *.h */*.h)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@
