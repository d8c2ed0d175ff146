# make        builds $(BUILD)/libaerobrake.a
# make test   runs the self-test
# make side   builds $(BUILD)/side, the executive for `aerobrake run`
# make command  prints the command line that runs that executive
# make size   prints the size of example.c, fully linked
# make misra  checks the library against MISRA C:2012, except for the deviations in MISRA.md
#
# TARGET is host, or one that runs in QEMU: cortex-m7, leon3, ppc750 or riscv32.

TARGET = host
BUILD = build/$(TARGET)
SIZE = size
CFLAGS = -O2
LIBRARIES = -lm
include sources.mk

QEMU = -icount shift=0 -display none -monitor none
ifeq ($(TARGET),cortex-m7)
TOOLS = arm-none-eabi-
MACHINE = -mcpu=cortex-m7 -mthumb -mfpu=fpv5-d16 -mfloat-abi=hard
MEMORY = 0x60000000
RUN = qemu-system-arm -M mps2-an500 $(QEMU) -serial none -semihosting -kernel
else ifeq ($(TARGET),leon3)
TOOLS = sparc64-linux-gnu-
MACHINE = -m32 -mcpu=leon3 -mno-v8plus -mflat -ffixed-g7 -DSIDE_REQUEST_BYTES=1000
MEMORY = 0x40000000
RUN = qemu-system-sparc -M leon3_generic $(QEMU) -chardev stdio,id=link,signal=off \
	-serial chardev:link -kernel
else ifeq ($(TARGET),ppc750)
TOOLS = powerpc-linux-gnu-
MACHINE = -mcpu=750 -msdata=none
MEMORY = 0x10000000
RUN = qemu-ppc -cpu 750
else ifeq ($(TARGET),riscv32)
TOOLS = riscv64-unknown-elf-
MACHINE = -march=rv32imafdc -mabi=ilp32d -mcmodel=medany
MEMORY = 0x80000000
RUN = qemu-system-riscv32 -M virt -bios none $(QEMU) -serial none -semihosting -kernel
else ifneq ($(TARGET),host)
$(error TARGET is $(TARGET); expected host, cortex-m7, leon3, ppc750 or riscv32)
endif

SUPPORT = support/math.c
ifdef TOOLS
CC = $(TOOLS)gcc
AR = $(TOOLS)ar
SIZE = $(TOOLS)size
# No C library, jump tables or tail calls, so that the WCET analysis can follow every branch.
BARE = -ffreestanding -fbuiltin -Isupport/include -fno-pie -fno-stack-protector -fno-jump-tables \
	-fno-optimize-sibling-calls -fno-tree-loop-distribute-patterns \
	-fno-asynchronous-unwind-tables -fpeel-loops
SUPPORT += support/string.c
LIBRARIES = -nostdlib -static -Wl,--gc-sections,--build-id=none
LAYOUT = -Wl,--defsym=memory_start=$(MEMORY) -T boards/qemu.ld
ENTRY = -Wl,--entry=main
endif

# Keep -ffp-contract=off and never add -ffast-math: every processor then gives the same bits.
COMPILE = $(CC) -std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -ffp-contract=off \
	-fno-math-errno -fno-trapping-math -ffunction-sections -fdata-sections -I. $(MACHINE) $(BARE) \
	$(CFLAGS) $(EXTRA)
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
LINKED = $(BUILD)/libaerobrake.a $(call objects,$(SUPPORT))

.PHONY: test side command size misra clean

$(BUILD)/libaerobrake.a: $(call objects,$(SOURCES))
	$(AR) rcs $@ $^

# Not every emulator passes on the exit status.
test: $(BUILD)/selftest
	$(RUN) $< | tee $(BUILD)/selftest.txt
	@grep -qx 'self-test passed' $(BUILD)/selftest.txt

side: $(BUILD)/side

command:
	@echo $(RUN) $(BUILD)/side

size: $(BUILD)/example
	$(SIZE) $<

misra:
	@mkdir -p $(BUILD)/misra
	cppcheck --quiet --addon=misra --std=c99 --platform=unix32 --error-exitcode=1 -I. \
		-U__GNUC__ -U__clang__ -UAB_HOST_KERNELS -UAB_X86_H -U__cplusplus \
		--cppcheck-build-dir=$(BUILD)/misra \
		$$(sed -n 's/^| \([0-9]*\.[0-9]*\) |.*/--suppress=misra-c2012-\1/p' MISRA.md) \
		$(filter-out model/%,$(SOURCES))
	rm -rf $(BUILD)/misra

clean:
	rm -rf build

$(BUILD)/selftest: $(call objects,$(TESTS) boards/$(TARGET).c) $(LINKED)
	$(COMPILE) $(LAYOUT) $^ $(LIBRARIES) -o $@

$(BUILD)/side: $(call objects,$(SIDE) boards/$(TARGET).c) $(LINKED)
	$(COMPILE) $(LAYOUT) $^ $(LIBRARIES) -o $@

$(BUILD)/example: $(call objects,example.c) $(LINKED)
	$(COMPILE) $(ENTRY) $^ $(LIBRARIES) -o $@

$(BUILD)/objects/%.o: %.c $(wildcard *.h */*.h)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@
