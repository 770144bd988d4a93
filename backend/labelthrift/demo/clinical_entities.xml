<View>
  <Labels name="entities" toName="text">
    <Label value="problem" background="#d55e00" hotkey="1" hint="A disease, symptom, injury or abnormal finding"/>
    <Label value="treatment" background="#0072b2" hotkey="2" hint="A drug, procedure or device used against a problem"/>
    <Label value="test" background="#009e73" hotkey="3" hint="An examination or measurement that looks for a problem"/>
  </Labels>
  <Text name="text" value="$text" granularity="word"/>
</View>
